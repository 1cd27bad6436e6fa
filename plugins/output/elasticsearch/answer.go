package elasticsearch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// bulkQuery has the server leave out all that is not read.
const bulkQuery = "filter_path=errors,items.*.status,items.*.error"

// A refusal is the server's answer about a document that it did not take.
type refusal struct {
	position int // in the request
	status   int
	kind     string
	reason   string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the server refused the document: %d %s: %s", r.status, cmp.Or(r.kind, http.StatusText(r.status)), r.reason)
}

// transient reports whether the cause lies with the cluster, so that the same document may yet be taken.
func (r *refusal) transient() bool {
	switch r.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	case http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge:
		return false
	}
	// These blocks close one index for good, as when it has aged. Waiting for it would hold up all the others.
	retired := strings.Contains(r.reason, "FORBIDDEN/8/") || strings.Contains(r.reason, "FORBIDDEN/5/")
	return r.kind != "" && !retired
}

// readAnswer returns the refusals in the answer to a request with so many documents.
// It stops reading as soon as it knows that there are none.
func readAnswer(r io.Reader, documents int) ([]*refusal, error) {
	refusals, err := decodeAnswer(json.NewDecoder(r), documents)
	if err != nil {
		return nil, fmt.Errorf("the answer is not that of a bulk request: %w", err)
	}
	return refusals, nil
}

func decodeAnswer(d *json.Decoder, documents int) (refusals []*refusal, err error) {
	if err := expect(d, '{'); errors.Is(err, io.EOF) {
		return nil, nil // some receivers that imitate the API answer with a bare status
	} else if err != nil {
		return nil, err
	}
	failed, items := false, 0
	for d.More() {
		name, err := d.Token()
		if err != nil {
			return nil, err
		}
		switch name {
		case "errors":
			if err = d.Decode(&failed); err == nil && !failed {
				return nil, nil
			}
		case "items":
			refusals, items, err = decodeItems(d, documents)
		default:
			err = d.Decode(new(json.RawMessage))
		}
		if err != nil {
			return nil, err
		}
	}
	if (failed || refusals != nil) && items != documents {
		return nil, fmt.Errorf("it has %d items for %d documents", items, documents)
	}
	return refusals, expect(d, '}')
}

func decodeItems(d *json.Decoder, documents int) (refusals []*refusal, items int, err error) {
	if err := expect(d, '['); err != nil {
		return nil, 0, err
	}
	for ; d.More(); items++ {
		if items == documents {
			return nil, 0, fmt.Errorf("it has more items than the %d documents", documents)
		}
		var item struct{ Index, Create, Update result }
		if err := d.Decode(&item); err != nil {
			return nil, 0, err
		}
		r := cmp.Or(item.Index, item.Create, item.Update)
		if r.Status/100 != 2 && item.Create.Status != http.StatusConflict {
			refusals = append(refusals, &refusal{items, r.Status, r.Error.Type, r.Error.explain()})
		}
	}
	return refusals, items, expect(d, ']')
}

func expect(d *json.Decoder, delimiter json.Delim) error {
	token, err := d.Token()
	if err == nil && token != delimiter {
		return fmt.Errorf("%v is missing", delimiter)
	}
	return err
}

type result struct {
	Status int
	Error  cause
}

type cause struct {
	Type, Reason string
	CausedBy     struct{ Reason string } `json:"caused_by"`
}

// UnmarshalJSON also takes the bare string that old servers and some proxies give.
func (c *cause) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &c.Reason)
	}
	type fields cause
	return json.Unmarshal(text, (*fields)(c))
}

func (c cause) explain() string {
	if c.CausedBy.Reason == "" {
		return fmt.Sprintf("%.1000s", c.Reason)
	}
	return fmt.Sprintf("%.1000s: %.1000s", c.Reason, c.CausedBy.Reason)
}
