package elasticsearch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

func (c *config) usesAffinity() bool {
	return c.Affinity && c.Logstash && c.IDKey != "" && (c.Operation == opUpdate || c.Operation == opUpsert)
}

// findHomes looks up the oldest index that holds each of a chunk's ids.
func (o *output) findHomes(ctx context.Context, hosts string, c plugin.Chunk) (map[string]string, error) {
	const idsAtOnce, maxHits, maxAnswer = 1000, 10000, 16 << 20
	prefix, err := o.settings[logstashPrefix].expand(c.Key())
	if err != nil {
		return nil, err
	}
	ids, err := documentIDs(c)
	if err != nil {
		return nil, err
	}
	homes := map[string]string{}
	for some := range slices.Chunk(ids, idsAtOnce) {
		var found struct {
			Hits struct {
				Hits []struct {
					ID    string `json:"_id"`
					Index string `json:"_index"`
				}
			}
		}
		list, _ := json.Marshal(some) // strings always encode
		query := fmt.Appendf(nil, `{"query":{"ids":{"values":%s}},"_source":false,"sort":[{"_index":{"order":"desc"}}],"size":%d}`, list, maxHits)
		err := o.client.do(ctx, call{
			hosts: hosts, method: http.MethodPost, path: []string{strings.ToLower(prefix+o.PrefixSeparator) + "*", "_search"}, body: httpclient.Bytes(query),
			read: func(r io.Reader) error { return json.NewDecoder(io.LimitReader(r, maxAnswer)).Decode(&found) },
		})
		if err != nil {
			return nil, fmt.Errorf("looking for the documents to update: %w", err)
		}
		for _, hit := range found.Hits.Hits {
			homes[hit.ID] = hit.Index
		}
	}
	return homes, nil
}

func documentIDs(c plugin.Chunk) ([]string, error) {
	ids, scratch := map[string]bool{}, event.NewBatch()
	for entry, err := range c.Entries() {
		if err != nil {
			return nil, err
		}
		scratch.Reset()
		action, _ := parseAction(scratch.Arena, entry.Bytes) // one that is damaged fails when it is sent
		if id, ok := action.fields.Get(idKey); ok {
			ids[string(id.Text(scratch.Arena))] = true
		}
	}
	return slices.Sorted(maps.Keys(ids)), nil
}
