package follow

import (
	"bytes"
	"errors"
	"sync"
	"time"
)

const (
	blockSize = 256 << 10
	// headroom lies before a block's text, for the seam and then for the record that the last block left open.
	headroom = 32 << 10
)

type block [headroom + blockSize]byte

var blocks = sync.Pool{New: func() any { return new(block) }}

// A span is a stretch of a file.
type span struct {
	file *file
	from int64
	to   mark
}

// An openRecord is the lines of a record whose end is not yet known. They may come from several files.
type openRecord struct {
	data     []byte
	spans    []span
	extended time.Time
}

func (r *openRecord) add(s span) {
	if last := len(r.spans) - 1; last >= 0 && r.spans[last].file == s.file && r.spans[last].to.offset == s.from {
		r.spans[last].to = s.to
		return
	}
	r.spans = append(r.spans, s)
	s.file.unacked++
}

// lastFile returns the file that the latest line came from, or nil.
func (r *openRecord) lastFile() *file {
	if len(r.spans) == 0 {
		return nil
	}
	return r.spans[len(r.spans)-1].file
}

// close returns the record for sending, as data, and leaves r empty.
func (r *openRecord) close(data []byte) *delivery {
	d := &delivery{spans: r.spans, data: data}
	r.data, r.spans = nil, nil
	return d
}

// errChanged means that a file no longer holds what was read from it.
var errChanged = errors.New("the file was truncated")

// readBlock reads up to limit bytes from x, and returns the records that they complete, if any.
func (f *Follower) readBlock(t *trail, x *file, limit int) (d *delivery, err error) {
	pooled := blocks.Get().(*block)
	defer func() {
		if d != nil && d.borrows {
			d.block = pooled
		} else {
			blocks.Put(pooled)
		}
	}()
	buf := pooled[:headroom+limit]
	if x.searched-x.next.offset >= int64(limit) {
		length, err := f.measureLongLine(x, pooled[:f.tuning.block])
		if length == 0 || err != nil {
			return nil, err
		}
		if length > int64(f.MaxLine) {
			return f.skipLine(t, x, length)
		}
		buf = make([]byte, headroom+length)
	}

	// The same read fetches the seam, so no truncation can slip in between the check and the text.
	from, seam := x.next.offset, x.head.seamLength(x.next.offset)
	raw, err := x.handle.read(buf[headroom-seam:], from-int64(seam))
	if err != nil {
		return nil, err
	}
	if len(raw) < seam || checksum(raw[:seam]) != x.next.seam {
		return nil, errChanged
	}
	if err := f.checkHead(x); err != nil {
		return nil, err
	}
	text := raw[seam:]
	x.searched = from + int64(len(text))
	isFull := headroom+len(text) == len(buf)
	if !isFull || x.size < x.searched {
		x.size = x.searched
	}
	t.open.extended = time.Now()
	start, end := 0, f.Newline.LastEnd(text)
	if end == 0 {
		return nil, nil
	}
	if from == x.head.at && bytes.HasPrefix(text, f.BOM) {
		start = len(f.BOM)
	}
	if t.throttle != nil {
		t.throttle.Spend(text[:end])
	}
	d = f.frame(t, x, buf, start, end)
	if d != nil {
		d.more = isFull && len(buf) <= len(pooled)
	}
	return d, nil
}

// frame divides the open record and the new lines, which are buf[headroom:][start:end], into complete records and a new open one.
func (f *Follower) frame(t *trail, x *file, buf []byte, start, end int) *delivery {
	from, seam := x.next.offset, x.head.seamLength(x.next.offset)
	raw := buf[headroom-seam : headroom+end]
	early := f.scratch[:copy(f.scratch[:], raw)] // the open record is about to overwrite the seam
	markAt := func(n int) mark {
		source := raw
		if seam+n <= len(early) {
			source = early
		}
		return mark{from + int64(n), checksum(source[max(0, seam+n-seamSize) : seam+n])}
	}
	x.next = markAt(end)

	held, data := len(t.open.data), buf[headroom+start:headroom+end]
	borrows := held <= headroom
	if borrows {
		data = buf[headroom+start-held : headroom+end]
		copy(data, t.open.data)
	} else {
		data = append(t.open.data, data...)
	}
	complete := len(data)
	if f.Joiner != nil {
		complete = f.Joiner.Complete(data, held)
	}
	if len(data)-complete > f.tuning.maxRecord {
		f.Log.Warn("a record of several lines was cut at the size limit", "path", t.path, "limit", f.tuning.maxRecord)
		complete = len(data)
	}

	var d *delivery
	if complete > 0 {
		cut := start + complete - held
		if cut > start {
			t.open.add(span{x, from + int64(start), markAt(cut)})
		}
		d, start = t.open.close(data[:complete]), cut
		d.borrows = borrows
	}
	if start < end {
		t.open.add(span{x, from + int64(start), x.next})
		t.open.data = data[complete:]
		if borrows || complete > 0 {
			t.open.data = bytes.Clone(t.open.data)
		}
	}
	return d
}

func (f *Follower) checkHead(x *file) error {
	same, err := f.scratch.hasHead(x.handle, x.head)
	if !same && err == nil {
		return errChanged
	}
	return err
}

// measureLongLine searches one more block for the end of x's next line. It returns the line's length, or 0 if it goes on.
func (f *Follower) measureLongLine(x *file, buf []byte) (int64, error) {
	known := f.Newline.align(x.searched - x.next.offset)
	text, err := x.handle.read(buf, x.next.offset+known)
	if err != nil {
		return 0, err
	}
	if same, err := f.scratch.continues(x.handle, x); err != nil {
		return 0, err
	} else if !same {
		return 0, errChanged
	}
	if end := f.Newline.End(text); end > 0 {
		return known + int64(end), nil
	}
	x.searched = x.next.offset + known + int64(len(text))
	if len(text) < len(buf) {
		x.size = x.searched
	}
	return 0, nil
}

// skipLine passes over length bytes. The position follows once all before them is acknowledged.
func (f *Follower) skipLine(t *trail, x *file, length int64) (*delivery, error) {
	end, err := f.scratch.markAt(x.handle, x.head, x.next.offset+length)
	if err == nil {
		err = f.checkHead(x)
	}
	if err != nil {
		return nil, err
	}
	f.Log.Warn("skipped a line that is longer than the limit", "path", t.path, "bytes", length, "limit", f.MaxLine)
	f.CountDropped(1)
	x.next, x.searched = end, end.offset
	t.open.add(span{x, end.offset, end})
	if len(t.open.data) > 0 {
		return nil, nil
	}
	return t.open.close(nil), nil
}

// readUnfinished takes what follows the last newline of a file that is about to be let go. No record is open.
func (f *Follower) readUnfinished(t *trail, x *file) (*delivery, error) {
	if x.head.length == 0 { // it needs something to be remembered by
		first, err := x.handle.read(f.scratch[:], 0)
		if err != nil {
			return nil, err
		}
		x.head = head{length: len(first), sum: checksum(first)}
	}
	length := x.size - x.next.offset
	if length > int64(f.MaxLine) {
		return f.skipLine(t, x, length)
	}
	data, err := x.handle.read(make([]byte, length), x.next.offset)
	if err != nil {
		return nil, err
	}
	end, err := f.scratch.markAt(x.handle, x.head, x.size)
	if err != nil {
		return nil, err
	}
	t.open.add(span{x, x.next.offset, end})
	x.next, x.searched = end, end.offset
	if len(bytes.Trim(bytes.TrimPrefix(data, f.BOM), "\x00")) == 0 {
		data = nil
	}
	d := t.open.close(data)
	d.unfinished = true
	return d, nil
}

// readAgain fetches the text of a delivery that failed.
func (f *Follower) readAgain(t *trail, d *delivery) error {
	var data []byte
	var lost int64
	for _, s := range d.spans {
		x, length := s.file, s.to.offset-s.from
		if x.inode != 0 {
			there, err := f.examine(x)
			if !there && err == nil {
				err = errChanged
			}
			if err != nil {
				return err
			}
			text, err := x.handle.read(make([]byte, max(0, min(s.to.offset, x.next.offset)-s.from)), s.from)
			if err == nil {
				err = f.checkHead(x)
			}
			if err != nil {
				return err
			}
			if !d.unfinished {
				text = text[:f.Newline.LastEnd(text)]
			}
			data = append(data, text...)
			length -= int64(len(text))
		}
		lost += length
	}
	if lost > 0 {
		f.countLost(t, lost, "it could not be delivered, and was gone when it was to be read again")
	}
	d.data, d.more = data, false
	return nil
}
