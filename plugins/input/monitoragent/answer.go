package monitoragent

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/runnel-log/runnel/event"
)

type writer func(w http.ResponseWriter, r *http.Request, a *event.Arena, records []event.Record) []byte

func answer(gather func(*event.Arena, *http.Request) []event.Record, write writer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a := new(event.Arena)
		_, _ = w.Write(write(w, r, a, gather(a, r))) // the client has gone if this fails
	}
}

// writeJSON writes the records as a list under a name, or the only record if there is no name.
func writeJSON(name string) writer {
	return func(w http.ResponseWriter, r *http.Request, a *event.Arena, records []event.Record) []byte {
		w.Header().Set("Content-Type", "application/json")
		var list []event.Value
		for _, record := range records {
			list = append(list, event.Map(record))
		}
		document := event.Record{{Key: event.NewKey(name), Value: event.Array(list)}}
		if name == "" {
			document = records[0]
		}
		text := document.AppendJSON(nil, a)
		if pretty := new(bytes.Buffer); r.URL.Query().Has("debug") && json.Indent(pretty, text, "", "  ") == nil {
			return pretty.Bytes()
		}
		return text
	}
}

func writeLTSV(w http.ResponseWriter, _ *http.Request, a *event.Arena, records []event.Record) (text []byte) {
	w.Header().Set("Content-Type", "text/plain")
	for _, record := range records {
		var columns []string
		for _, f := range record {
			if f.Value.Kind() != event.KindMap {
				columns = append(columns, f.Key.String()+":"+column(a, f.Value))
			}
		}
		text = append(text, strings.Join(columns, "\t")+"\n"...)
	}
	return text
}

// column spells an array as its elements with commas.
func column(a *event.Arena, v event.Value) string {
	if v.Kind() != event.KindArray {
		return v.String()
	}
	var elements []string
	for _, element := range v.Array(a) {
		elements = append(elements, element.String())
	}
	return strings.Join(elements, ",")
}
