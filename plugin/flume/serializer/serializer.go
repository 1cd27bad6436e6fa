// Package serializer writes Flume events into files, for the sinks file_roll and hdfs.
//
// A sink encodes each event with [Options.Append] as it arrives, and later passes those bytes through the [File] that they go into.
package serializer

import (
	"io"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

// Options are a serializer's parameters. Embed them, or convert a struct whose fields have other parameter names.
type Options struct {
	Format        Format     `param:"serializer" default:"text" doc:"How events are written: text, header_and_text or avro_event."`
	AppendNewline flume.Bool `param:"serializer.appendNewline" default:"true" doc:"End each event with a line feed, except with avro_event."`
	Codec         avro.Codec `param:"serializer.compressionCodec" default:"null" enum:"null,deflate,snappy,bzip2,zstandard" doc:"How avro_event compresses its blocks."`
	BlockSize     int        `param:"serializer.syncIntervalBytes" default:"2048000" doc:"The size at which avro_event ends a block."`
}

// Format is a parameter that names a serializer, by its alias or its class.
type Format uint8

// The serializers.
const (
	Text Format = iota
	HeaderAndText
	AvroEvent
)

// UnmarshalText looks the name up.
func (f *Format) UnmarshalText(text []byte) error {
	switch strings.TrimPrefix(strings.ToLower(string(text)), "org.apache.flume.serialization.") {
	case "text", "bodytexteventserializer$builder":
		*f = Text
	case "header_and_text", "headerandbodytexteventserializer$builder":
		*f = HeaderAndText
	case "avro_event", "flumeeventavroeventserializer$builder":
		*f = AvroEvent
	default:
		return flume.NoSuchClass(text, "text, header_and_text or avro_event")
	}
	return nil
}

// Append appends the bytes of one event.
func (o *Options) Append(dst []byte, e *event.Event) []byte {
	switch o.Format {
	case AvroEvent:
		return avro.AppendEvent(dst, e.Arena(), flume.Headers(e), flume.Body(e))
	case HeaderAndText:
		dst = append(flume.AppendHeaders(dst, e), ' ')
	}
	dst = append(dst, flume.Body(e)...)
	if o.AppendNewline {
		dst = append(dst, '\n')
	}
	return dst
}

// A File frames the events of one file. For the text formats it passes them on as they are.
// Its methods take the file's writer. After an error it holds nothing back.
type File struct {
	container *avro.Container // nil for text
	blockSize int
	events    []byte // of the open block
	count     int
	block     []byte
}

// NewFile returns the framing for a new file.
func (o *Options) NewFile() *File {
	if o.Format != AvroEvent {
		return &File{}
	}
	return &File{container: avro.NewContainer(o.Codec), blockSize: o.BlockSize}
}

// Start writes what comes before the first event.
func (f *File) Start(w io.Writer) (err error) {
	if f.container != nil {
		_, err = w.Write(f.container.AppendHeader(nil))
	}
	return err
}

// Add writes one event from [Options.Append], or holds it back until Flush.
func (f *File) Add(w io.Writer, encoded []byte) error {
	if f.container == nil {
		_, err := w.Write(encoded)
		return err
	}
	f.events = append(f.events, encoded...)
	f.count++
	if len(f.events) >= f.blockSize {
		return f.Flush(w)
	}
	return nil
}

// Flush writes what Add has held back. The file is then complete.
func (f *File) Flush(w io.Writer) error {
	if f.count == 0 {
		return nil
	}
	f.block = f.container.AppendBlock(f.block[:0], f.count, f.events)
	f.events, f.count = f.events[:0], 0
	_, err := w.Write(f.block)
	return err
}

// AddChunk adds all the events of c, and flushes.
func (f *File) AddChunk(w io.Writer, c plugin.Chunk) error {
	if f.container == nil {
		_, err := io.Copy(w, c.Reader())
		return err
	}
	for entry, err := range c.Entries() {
		if err == nil {
			err = f.Add(w, entry.Bytes)
		}
		if err != nil {
			f.events, f.count = f.events[:0], 0
			return err
		}
	}
	return f.Flush(w)
}
