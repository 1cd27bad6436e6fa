// Package secondaryfile saves the chunks that another output could not deliver.
package secondaryfile

import (
	"context"
	"errors"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/chunkfile"
)

func init() {
	plugin.RegisterBufferedOutput("secondary_file", "Inside <secondary>, saves the chunks that the primary output could not deliver: "+
		"as its <format> wrote them, or else as MessagePack pairs of time and record.", New)
}

// Config holds the parameters of the secondary_file output.
type Config struct {
	Directory string           `param:"directory,required" doc:"The folder for the files. It may have placeholders for the primary's chunk keys."`
	Basename  string           `param:"basename" default:"dump.bin" doc:"The name of the files, which may have placeholders too."`
	Append    bool             `param:"append" doc:"Add each chunk to one file, rather than give it a numbered file of its own."`
	Compress  string           `param:"compress" default:"text" enum:"text,gzip" doc:"How the files are compressed. With gzip their names end in .gz."`
	Buffer    plugin.Buffering `section:"buffer" doc:"Not to be given: the buffer is the primary's."`
}

type output struct {
	buffer plugin.Buffering
	files  *chunkfile.Writer
}

// New returns a secondary_file output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	if !c.Buffer.Secondary {
		return nil, errors.New("secondary_file belongs inside <secondary>; elsewhere use @type file")
	}
	if strings.Contains(c.Basename, "/") {
		return nil, plugin.Invalid("basename", "it cannot hold a /; put folders into directory")
	}
	o := &output{buffer: c.Buffer}
	o.buffer.Traits = plugin.Traits{Formatted: true}
	path := strings.TrimSuffix(c.Directory, "/") + "/" + c.Basename
	if !c.Append {
		path += "." + chunkfile.Number
	}
	o.files = chunkfile.New(env, &o.buffer, path, c.Compress)
	if err := o.files.Path().CheckFilled(); err != nil {
		return nil, plugin.Invalid("directory", "with basename, %w", err)
	}
	return o, nil
}

func (o *output) Open() error  { return o.files.Open() }
func (o *output) Close() error { return o.files.Close() }

func (o *output) Buffering() *plugin.Buffering { return &o.buffer }

// Encode writes what Fluentd's chunks hold where an output has no format of its own. fluent-cat can resend that.
func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	w.Bytes = e.Time.AppendMessagePack(msgp.AppendArrayHeader(w.Bytes, 2))
	w.OwnMessagePack()
	return nil
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	_, err := o.files.Write(ctx, c)
	return err
}
