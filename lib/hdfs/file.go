package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A File is open for writing. It has no buffer, so write in large pieces.
// After an error it is of no more use, and stays open in HDFS until its lease is recovered.
type File struct {
	client      *Client
	path        string
	id          int64
	blockSize   int64
	replication int

	mu        sync.Mutex // the heartbeat shares the rest
	last      *block     // nil in an empty file
	pipeline  *pipeline  // nil between blocks
	persisted bool       // whether the NameNode has been told to keep the last block
	beats     *time.Timer
	err       error
	released  bool
}

// Create makes a file, and any folders that it lacks.
func (c *Client) Create(ctx context.Context, path string, overwrite bool) (*File, error) {
	defaults, err := c.serverDefaults(ctx)
	if err != nil {
		return nil, err
	}
	const create, replace, neverErasureCoded = 0x01, 0x02, 0x80 // an erasure-coded file cannot be synced
	flags := int64(create | neverErasureCoded)
	if overwrite {
		flags |= replace
	}
	umask, err := strconv.ParseInt(c.Site.Get("fs.permissions.umask-mode"), 8, 16)
	if err != nil {
		umask = 0o022
	}
	answer, err := c.call(ctx, "create", about(path).with(2, message{}.withInt(1, 0o666&^umask)).withText(3, c.name).withInt(4, flags).withBool(5, true).
		withInt(6, cmp.Or(c.Site.size("dfs.replication"), defaults.int(4))).withInt(7, cmp.Or(c.Site.size("dfs.blocksize"), defaults.int(1))).
		with(9, message{}.withInt(1, 0o666)))
	if e, refused := errors.AsType[*Exception](err); refused && e.Class == "UnknownCryptoProtocolVersionException" {
		err = inEncryptionZone(path)
	}
	if err != nil {
		return nil, err
	}
	return c.newFile(path, answer.get(1))
}

// Append opens a file at its end.
func (c *Client) Append(ctx context.Context, path string) (*File, error) {
	answer, err := c.call(ctx, "append", about(path).withText(2, c.name))
	if err != nil {
		return nil, err
	}
	f, err := c.newFile(path, answer.get(2))
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if partial := answer.get(1); partial != nil {
		err = f.reopenBlock(ctx, parseBlock(partial))
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (c *Client) newFile(path string, status message) (*File, error) {
	switch {
	case status.get(15) != nil:
		return nil, inEncryptionZone(path)
	case status.int(11) < chunkSize:
		return nil, fmt.Errorf("the NameNode gives %s no block size", path)
	}
	c.countOpen(1)
	return &File{client: c, path: path, id: status.int(13), blockSize: status.int(11), replication: int(status.int(10))}, nil
}

func inEncryptionZone(path string) error {
	return fmt.Errorf("%s is in an encryption zone, which only the webhdfs output can write to", path)
}

// Replicas returns how many copies are being written (0 before the first write), and how many the file should have.
func (f *File) Replicas() (have, want int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last != nil {
		have = len(f.last.nodes)
	}
	return have, f.replication
}

// Write sends data. Only [File.Sync] or [File.Close] tells that it has arrived.
func (f *File) Write(ctx context.Context, data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(data) > 0 && f.err == nil {
		if f.pipeline == nil {
			f.err = f.addBlock(ctx)
			continue
		}
		f.stream(ctx, func(p *pipeline) error {
			n, err := p.write(data[:min(int64(len(data)), f.blockSize-p.block.size)])
			data = data[n:]
			return err
		})
		if f.last.size >= f.blockSize {
			f.endBlock(ctx)
		}
	}
	return f.err
}

// Sync returns once all that was written is on the disk of every replica, where readers see it.
func (f *File) Sync(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stream(ctx, func(p *pipeline) error { return p.sync(false) })
	if f.err == nil && f.last != nil && !f.persisted {
		_, f.err = f.client.call(ctx, "fsync", about(f.path).withText(2, f.client.name).withSigned(3, f.last.size).withInt(4, f.id))
		f.persisted = true
	}
	return f.err
}

// Close syncs and completes the file.
func (f *File) Close(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.release()
	f.endBlock(ctx)
	if f.err != nil {
		return f.err
	}
	return f.client.persist(ctx, func() error {
		answer, err := f.client.call(ctx, "complete", f.afterLast().withInt(4, f.id))
		if err == nil && !answer.bool(1) {
			return errNotYet
		}
		return err
	})
}

// Drop lets go of the file without a word to HDFS, which keeps all that was synced. It may follow Close.
func (f *File) Drop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release()
}

func (f *File) release() {
	if !f.released {
		f.released, f.err = true, fs.ErrClosed
		f.hangUp()
		f.client.countOpen(-1)
	}
}

// afterLast starts a request that commits the last block.
func (f *File) afterLast() message {
	request := about(f.path).withText(2, f.client.name)
	if f.last != nil {
		request = request.with(3, f.last.extended())
	}
	return request
}

// stream does one exchange with the pipeline, if there is a sound one.
func (f *File) stream(ctx context.Context, exchange func(*pipeline) error) {
	p := f.pipeline
	if p == nil || f.err != nil {
		return
	}
	defer f.client.limit(ctx, p.conn)()
	if err := exchange(p); err != nil {
		p.leave()
		f.err = fmt.Errorf("writing through the DataNode %s: %w", p.block.nodes[0].address(false), err)
	}
}

func (f *File) begin(p *pipeline) {
	f.pipeline, f.last, f.persisted = p, p.block, false
	f.beats = time.AfterFunc(keepAlive, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.pipeline == p {
			f.stream(context.Background(), (*pipeline).beat)
			f.beats.Reset(keepAlive)
		}
	})
}

func (f *File) endBlock(ctx context.Context) {
	f.stream(ctx, func(p *pipeline) error { return p.sync(true) })
	f.hangUp()
}

func (f *File) hangUp() {
	if f.pipeline != nil {
		f.beats.Stop()
		f.pipeline.conn.Close()
		f.pipeline = nil
	}
}

// addBlock starts a block, on other nodes if one of the first choice fails.
func (f *File) addBlock(ctx context.Context) error {
	const attempts = 6
	c := f.client
	var failure error
	for range attempts {
		request := f.afterLast().withInt(5, f.id)
		for _, n := range c.avoid.list() {
			request = request.with(4, n.info)
		}
		var answer message
		err := c.persist(ctx, func() (err error) {
			answer, err = c.call(ctx, "addBlock", request)
			return err
		})
		if err != nil {
			if noneLeft := strings.Contains(err.Error(), "could only be"); noneLeft && c.avoid.forgive() {
				failure = cmp.Or(failure, err)
				continue
			}
			return err
		}
		b := parseBlock(answer.get(1))
		p, err := c.openPipeline(ctx, b, stageCreate, 0)
		if err == nil {
			f.begin(p)
			return nil
		}
		blamed, ok := errors.AsType[*nodeError](err)
		if !ok || ctx.Err() != nil {
			return err
		}
		failure = err
		c.avoid.add(b.nodes[blamed.index])
		if _, err := c.call(ctx, "abandonBlock", message{}.with(1, b.extended()).withText(2, f.path).withText(3, c.name).withInt(4, f.id)); err != nil {
			return err
		}
	}
	return failure
}

// reopenBlock continues a block on those of its nodes that answer.
func (f *File) reopenBlock(ctx context.Context, b *block) error {
	c := f.client
	for stage := int64(stageAppend); ; stage = stageAppendRecovery {
		answer, err := c.call(ctx, "updateBlockForPipeline", message{}.with(1, b.extended()).withText(2, c.name))
		if err != nil {
			return err
		}
		renewed := parseBlock(answer.get(1))
		b.token = renewed.token
		p, err := c.openPipeline(ctx, b, stage, renewed.stamp)
		if blamed, ok := errors.AsType[*nodeError](err); ok && len(b.nodes) > 1 {
			b.nodes = slices.Delete(b.nodes, blamed.index, blamed.index+1)
			continue
		}
		if err != nil {
			return err
		}
		f.begin(p)
		request := about(c.name).with(2, b.extended())
		b.stamp = renewed.stamp
		request = request.with(3, b.extended())
		for _, n := range b.nodes {
			request = request.with(4, n.info.get(1)).withText(5, n.storageID)
		}
		_, err = c.call(ctx, "updatePipeline", request)
		return err
	}
}
