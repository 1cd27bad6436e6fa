// Package hdfs writes chunks to files in HDFS: the output webhdfs over HTTP, and hdfs over Hadoop's own protocols.
//
// A local journal notes each write before it starts. One that fails, or that a crash
// interrupts, is looked at before the file is written again: see [output.repair].
package hdfs

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/lib/ledger"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/inject"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// Files holds the parameters of both outputs.
type Files struct {
	Append         bool    `param:"append" default:"true" doc:"Add each chunk to its file. If false, path must hold ${chunk_id}, and each chunk is a file."`
	EndWithNewline bool    `param:"end_with_newline" default:"true" doc:"End each event with a line feed, unless its format has."`
	Extension      *string `param:"extension" doc:"What is added to the path in place of the compression's ending."`
	Compression

	Format plugin.Formatter `section:"format" defaults:"@type=out_file;localtime=false" doc:"How an event is written."`
	Inject inject.Inject    `section:"inject" doc:"Fields to add to what is written."`
	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=time" doc:"Which events share a file, and when they are written. The default timekey is the smallest of %S, %M and %H in path, or else a day."`
}

// A content is the bytes for a file. They can be read more than once.
type content = httpclient.Body

// A cluster is a way into HDFS. [hdfs.Client] describes the exported methods.
type cluster interface {
	create(ctx context.Context, path string, overwrite bool, c content) error
	append(ctx context.Context, path string, c content) error
	Size(ctx context.Context, path string) (int64, error)
	Read(ctx context.Context, path string, offset, length int64, w io.Writer) error
	Reclaim(ctx context.Context, path string) (bool, error)
	Truncate(ctx context.Context, path string, size int64) (bool, error)
	Remove(ctx context.Context, path string) error
	Close()
}

// uuidMark stands in a path for a UUID. No tag or record can forge it, as placeholders refuse control characters.
const uuidMark = "\x00"

type output struct {
	Files
	env     plugin.Env
	log     *slog.Logger
	cluster cluster
	path    *placeholder.Template

	dir     string // of the state; empty if there is none
	journal *ledger.Ledger[attempt]
	arrived sync.Map // the names of attempts that failed, but whose bytes are all in their file

	seed  maphash.Seed
	locks [64]sync.Mutex // a file has one writer at a time
}

func newOutput(env plugin.Env, f Files, path string, to cluster) (*output, error) {
	o := &output{Files: f, env: env, log: env.Log(), cluster: to, seed: maphash.MakeSeed()}
	extension := o.extension()
	if f.Extension != nil {
		extension = *f.Extension
	}
	o.path = placeholder.Compile(path+strings.ReplaceAll(extension, "%", "%%"), &o.Buffer, placeholder.Path)
	o.Buffer.Traits = plugin.Traits{Formatted: true, WholeChunks: o.path.UsesChunkID() || strings.Contains(path, uuidMark)}
	if !f.Append && !o.path.UsesChunkID() {
		return nil, plugin.Invalid("path", "with append false it must hold ${chunk_id}, or each chunk would replace the last")
	}
	if err := o.path.CheckFilled(); err != nil {
		env.Warn("path", "%v", err)
	}
	example, err := o.path.Example(time.Now())
	if err == nil {
		err = hdfs.CheckPath(strings.ReplaceAll(example, uuidMark, "uuid"))
	}
	if err != nil {
		return nil, &plugin.ParamError{Param: "path", Err: err}
	}
	return o, nil
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Open() (err error) {
	var path string
	if o.dir, err = o.env.StateDir(); err == nil {
		path = filepath.Join(o.dir, "writes")
	} else {
		o.log.Warn("a write that a crash interrupts will not be repaired", "error", err)
	}
	if o.journal, err = ledger.Open[attempt](path); err != nil {
		return fmt.Errorf("reading the journal of writes: %w", err)
	}
	return nil
}

func (o *output) Close() error {
	o.cluster.Close()
	return o.journal.Close()
}

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	start := len(w.Bytes)
	if err := o.Format.Format(w, e, o.Inject.Record(e)); err != nil {
		return err
	}
	if o.EndWithNewline && (len(w.Bytes) == start || w.Bytes[len(w.Bytes)-1] != '\n') {
		w.Bytes = append(w.Bytes, '\n')
	}
	return nil
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	path, err := o.path.Expand(c.Key(), c.ID())
	if err != nil {
		return err
	}
	path = strings.ReplaceAll(path, uuidMark, uuidOf(c.ID()))
	if err = hdfs.CheckPath(path); err == nil {
		err = o.pack(ctx, c, o.dir, func(packed content) error { return o.write(ctx, path, c.ID(), packed) })
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, hdfs.ErrBadName) && o.path.UsesEvents():
		err = plugin.Permanent(err)
	}
	return fmt.Errorf("writing %.300q: %w", path, err)
}

// uuidOf spells a chunk's ID as a random UUID, so that a retry goes to the same file.
func uuidOf(id string) string {
	return id[:8] + "-" + id[8:12] + "-4" + id[13:16] + "-8" + id[17:20] + "-" + id[20:]
}

func (o *output) lock(path string) (unlock func()) {
	mu := &o.locks[maphash.String(o.seed, path)%uint64(len(o.locks))]
	mu.Lock()
	return mu.Unlock
}

func (o *output) write(ctx context.Context, path, chunk string, c content) error {
	defer o.lock(path)()
	a, err := newAttempt(chunk, c)
	if err != nil {
		return err
	}
	exists := false
	if o.Append {
		if err := o.repair(ctx, path, a.Name, c); err != nil {
			return err
		}
		if _, arrived := o.arrived.LoadAndDelete(a.Name); arrived {
			return nil
		}
		a.Start, err = o.cluster.Size(ctx, path)
		exists = err == nil
		if !exists && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	o.journal.Set(path, a)
	if err := o.journal.Sync(); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	if exists {
		err = o.cluster.append(ctx, path, c)
	} else {
		err = o.cluster.create(ctx, path, !o.Append, c)
	}
	wroteNothing := errors.Is(err, hdfs.ErrLeased) || errors.Is(err, fs.ErrExist) || errors.Is(err, hdfs.ErrBadName)
	if err == nil || wroteNothing {
		o.journal.Delete(path)
	}
	return err
}
