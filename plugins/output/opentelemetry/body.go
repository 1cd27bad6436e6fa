package opentelemetry

import (
	"bytes"
	"io"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/otlp"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

// protobufOf returns a chunk's request. Nothing is copied, unless it holds both relayed requests and log records.
func protobufOf(c plugin.Chunk, resource event.Record) (httpclient.Body, error) {
	recordsSize := 0
	for e, err := range c.Entries() {
		if err != nil {
			return nil, err
		}
		if otlp.IsLogRecord(e.Bytes) {
			recordsSize += len(e.Bytes)
		}
	}
	if recordsSize == 0 {
		return c, nil
	}
	head := otlp.AppendRequestHead(nil, resource, recordsSize)
	if int64(recordsSize) == c.Size() {
		return headed{head, c}, nil
	}
	requests, records := make([]byte, 0, len(head)+int(c.Size())), head
	for e, err := range c.Entries() {
		switch {
		case err != nil:
			return nil, err
		case otlp.IsLogRecord(e.Bytes):
			records = append(records, e.Bytes...)
		default:
			requests = append(requests, e.Bytes...)
		}
	}
	return httpclient.Bytes(append(requests, records...)), nil
}

// headed is a chunk of log records, with what makes them a request.
type headed struct {
	head    []byte
	records httpclient.Body
}

func (h headed) Size() int64 { return int64(len(h.head)) + h.records.Size() }

func (h headed) Reader() io.Reader {
	return io.MultiReader(bytes.NewReader(h.head), h.records.Reader())
}

// A converter is the memory in which a request becomes JSON.
type converter struct {
	protobuf bytes.Buffer
	json     []byte
}

// toJSON returns a body that is valid until the next call.
func (c *converter) toJSON(request httpclient.Body) (httpclient.Body, error) {
	c.protobuf.Reset()
	c.protobuf.Grow(int(request.Size()))
	_, err := io.Copy(&c.protobuf, request.Reader())
	if err != nil {
		return nil, err
	}
	c.json, err = otlp.Style{HexIDs: true, NumericEnums: true}.AppendJSON(c.json[:0], otlp.Request, c.protobuf.Bytes())
	if err != nil {
		return nil, plugin.Permanent(err)
	}
	return httpclient.Bytes(c.json), nil
}
