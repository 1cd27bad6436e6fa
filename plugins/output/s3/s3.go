// Package s3 uploads each chunk as an object to Amazon S3, or to a service that is compatible with it.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/spool"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

func init() {
	plugin.RegisterBufferedOutput("s3", "Uploads each chunk as an object to Amazon S3, or to a service that is compatible with it.", New)
}

type output struct {
	Config
	env     plugin.Env
	bucket  bucket
	packer  packer
	namer   *namer
	headers *headers
	claims  claims
	spools  string // the folder for large objects on their way

	unconditional atomic.Bool // the server refuses If-None-Match

	settingUp sync.Mutex
	ready     bool
}

// New returns an s3 output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	o := &output{Config: c, env: env}
	o.Buffer.Traits = plugin.Traits{Formatted: true, WholeChunks: true}
	o.bucket = bucket{Server: &o.Server, log: env.Log(), signer: awsauth.NewSigner(c.source(), "s3", c.Region)}
	var errs [3]error
	o.packer, errs[0] = c.packer(env)
	o.namer, errs[1] = newNamer(env, &o.Config, o.packer.extension)
	o.headers, errs[2] = newHeaders(&o.Config, o.packer.contentType)
	return o, errors.Join(errs[:]...)
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Open() error {
	o.spools, _ = o.env.StateDir() // without one, the system's temporary folder serves
	return o.bucket.open()
}

func (o *output) Close() error {
	o.bucket.http.CloseIdle()
	return nil
}

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	return o.Format.Format(w, e, o.Inject.Record(e))
}

// An upload is a chunk in search of a key.
type upload struct {
	chunk   plugin.Chunk
	content httpclient.Body
	header  http.Header
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	pattern, err := o.namer.pattern(c, time.Now())
	if err != nil {
		return err
	}
	if err := o.setUp(ctx); err != nil {
		return err
	}
	if o.packer.pack == nil {
		return o.store(ctx, pattern, c, c)
	}
	packed, err := spool.Fill(o.spools, c.Size(), func(w io.Writer) error { return o.packer.pack(ctx, o.spools, w, c.Reader()) })
	if err != nil {
		return err
	}
	defer packed.Close()
	return o.store(ctx, pattern, c, packed)
}

// store uploads a chunk's content under the first key of the pattern that is free.
func (o *output) store(ctx context.Context, pattern string, c plugin.Chunk, content httpclient.Body) error {
	header, err := o.headers.forContent(c.ID(), content)
	if err != nil {
		return err
	}
	u := upload{chunk: c, content: content, header: header}
	if o.Overwrite && !o.namer.varies {
		return o.put(ctx, u, o.namer.key(pattern, c.ID(), 0), 0, false)
	}
	for index := 0; ; index++ {
		index = o.claims.claim(pattern, index)
		err := o.create(ctx, u, o.namer.key(pattern, c.ID(), index), index)
		taken := errors.Is(err, errTaken)
		o.claims.release(pattern, index, taken || err == nil)
		if !taken {
			return err
		}
	}
}

var errTaken = errors.New("another object has the key")

// create stores an upload under key, unless it is there already.
func (o *output) create(ctx context.Context, u upload, key string, index int) error {
	if o.CheckObject {
		if err := o.recognise(ctx, u, key); refusalIn(err).status != http.StatusNotFound {
			return err
		}
	}
	err := o.put(ctx, u, key, index, !o.unconditional.Load())
	switch r := refusalIn(err); {
	case r.status == http.StatusPreconditionFailed:
		if o.recognise(ctx, u, key) != nil { // without the right to read, a double is the safe guess
			return errTaken
		}
		return nil
	case (r.Code == "NotImplemented" || r.status == http.StatusNotImplemented) && !o.unconditional.Load():
		err = o.put(ctx, u, key, index, false)
		if err == nil {
			o.unconditional.Store(true)
			o.env.Log().Warn("the server has no conditional writes, so hosts that share a prefix could overwrite each other's objects; put ${chunk_id} into the keys")
		}
	}
	return err
}

// recognise returns nil if the object under key is this very upload, and errTaken if it is another.
func (o *output) recognise(ctx context.Context, u upload, key string) error {
	answer, err := o.bucket.do(ctx, call{method: http.MethodHead, key: key, header: o.headers.reading})
	switch status := refusalIn(err).status; {
	case status == http.StatusForbidden:
		return fmt.Errorf("%w (check_object needs s3:GetObject and s3:ListBucket)", err)
	case err == nil && answer.Get(originHeader) != u.header.Get(originHeader):
		return errTaken
	}
	return err
}

func (o *output) put(ctx context.Context, u upload, key string, index int, onlyIfFree bool) error {
	header := u.header.Clone()
	if err := o.headers.setMetadata(header, u.chunk, o.index(index)); err != nil {
		return err
	}
	if onlyIfFree {
		header.Set("If-None-Match", "*")
	}
	_, err := o.bucket.do(ctx, call{method: http.MethodPut, key: key, header: header, body: u.content})
	switch r := refusalIn(err); {
	case r.Code == "EntityTooLarge", r.status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %w", plugin.ErrTooLarge, err)
	case r.Code == "KeyTooLongError", r.Code == "MetadataTooLarge", strings.HasSuffix(r.Code, "InvalidObjectName"):
		return plugin.Permanent(err)
	case r.Code == "NoSuchBucket":
		o.settingUp.Lock()
		o.ready = false
		o.settingUp.Unlock()
	case err == nil && o.isDelayed(u.chunk.Key()):
		o.env.Log().Warn("delayed events were uploaded", "bucket", o.Bucket, "key", key)
	case err == nil:
		o.env.Log().Debug("uploaded a chunk", "bucket", o.Bucket, "key", key, "chunk", u.chunk.ID())
	}
	return err
}

func (o *output) isDelayed(key *plugin.ChunkKey) bool {
	return o.WarnForDelay > 0 && key.HasTime && time.Since(time.Unix(key.Time, 0)) > o.WarnForDelay
}
