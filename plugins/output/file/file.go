// Package file writes events to files named after their time slice, tag or fields.
package file

import (
	"context"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/chunkfile"
	"github.com/runnel-log/runnel/plugin/inject"
)

func init() {
	plugin.RegisterBufferedOutput("file", "Writes events to files: by default one a day, once the day is over.", New)
}

// Config holds the parameters of the file output.
type Config struct {
	Path            string `param:"path,required" doc:"The start of the files' names, with a placeholder for each chunk key. The time slice is added at a *, or else at the end, unless the path spells it out."`
	AddPathSuffix   bool   `param:"add_path_suffix" default:"true" doc:"End the names with path_suffix, unless the path has a *."`
	PathSuffix      string `param:"path_suffix" default:".log" doc:"The ending of the names."`
	TimeSliceFormat string `param:"time_slice_format" doc:"How the time slice is spelled in the names, in strftime directives."`
	Append          bool   `param:"append" doc:"Add each chunk to one file, rather than give it a numbered file of its own."`
	Compress        string `param:"compress" default:"text" enum:"text,gz,gzip,zstd" doc:"How the files are compressed. Their names then end in .gz or .zstd."`
	SymlinkPath     string `param:"symlink_path" doc:"A link that is kept pointing at the newest file. It may have placeholders."`
	SymlinkRelative bool   `param:"symlink_path_use_relative" doc:"Make that link relative to its own folder."`

	_ plugin.Unneeded `param:"recompress" doc:"A chunk is always compressed as it is written."`

	Format plugin.Formatter `section:"format" defaults:"@type=out_file" doc:"How an event is written."`
	Inject inject.Inject    `section:"inject" doc:"Fields to add to what is written."`
	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=time;timekey=1d" doc:"Which events share a file, and when they are written."`
}

type output struct {
	Config
	files *chunkfile.Writer
	link  *symlink // nil without symlink_path
}

// New returns a file output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	o := &output{Config: c}
	buffer := &o.Buffer
	buffer.Traits = plugin.Traits{Formatted: true, WholeChunks: !c.Append, FluentdPath: c.Path}
	path, err := c.pathTemplate()
	if err != nil {
		return nil, &plugin.ParamError{Param: "path", Err: err}
	}
	o.files = chunkfile.New(env, buffer, path, c.Compress)
	check := o.files.Path().Check
	if buffer.Secondary {
		check = o.files.Path().CheckTime // the keys are the primary's, and need not show in these names
	}
	if err := check(); err != nil {
		return nil, &plugin.ParamError{Param: "path", Err: err}
	}
	if c.SymlinkPath != "" {
		o.link = newSymlink(env, &o.Config)
	}
	return o, nil
}

func (o *output) Open() error  { return o.files.Open() }
func (o *output) Close() error { return o.files.Close() }

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	return o.Format.Format(w, e, o.Inject.Record(e))
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	path, err := o.files.Write(ctx, c)
	if err == nil && o.link != nil {
		o.link.update(c, path)
	}
	return err
}
