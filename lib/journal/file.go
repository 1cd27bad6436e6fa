package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sort"
)

// The layout of a file is in systemd's JOURNAL_FILE_FORMAT. These are offsets into its header.
const (
	signature = "LPKSHHRH"

	atFeatures   = 12
	atState      = 16
	atFileID     = 24
	atSeries     = 72
	atHeaderSize = 88
	atArenaSize  = 96
	atEntryCount = 152
	atFirstArray = 176
	headerSize   = 208

	featureCompact = 1 << 4
	knownFeatures  = 1<<5 - 1 // also three kinds of compression, and keyed hashes

	stateOnline   = 1
	stateArchived = 2
)

// Every object starts with its type, flags and size.
const (
	typeData  = 1
	typeEntry = 3
	typeArray = 6

	atFlags      = 1
	atObjectSize = 8

	atNextArray = 16
	arrayHead   = 24

	atSequence  = 16
	atRealtime  = 24
	atMonotonic = 32
	atBoot      = 40
	atHash      = 56
	entryHead   = 64

	dataHead        = 64
	compactDataHead = 72
)

// Bounds on what a file may claim. systemd keeps far below them.
const (
	maxOffset = 1 << 48
	maxArrays = 1 << 10
	maxFields = 4096
)

var (
	errCutShort = errors.New("the file is cut short")
	errNoIndex  = errors.New("the index of entries is damaged")
)

var le = binary.LittleEndian

// A file reads the entries of one journal file by their number.
type file struct {
	content    io.ReaderAt
	id, series ID
	compact    bool
	state      byte
	count      uint64 // of entries, when the header was last read
	end        uint64 // of the space for objects
	firstArray uint64
	arrays     []array  // the part of the chain that has been followed
	buffers    *buffers // nil while the file is not being read
}

// An array holds the offsets of the entries with some numbers.
type array struct{ offset, first, end uint64 }

func newFile(content io.ReaderAt) (*file, error) {
	f := &file{content: content}
	return f, f.readHeader()
}

// readHeader takes note of new entries. The writer counts one only when it is whole.
func (f *file) readHeader() error {
	var h [headerSize]byte
	if err := readAt(f.content, h[:], 0); err != nil {
		return err
	}
	features := le.Uint32(h[atFeatures:])
	switch {
	case string(h[:len(signature)]) != signature:
		return errors.New("it is not a journal file")
	case features&^knownFeatures != 0:
		return fmt.Errorf("it has features of a later systemd (flags %#x)", features)
	}
	f.id, f.series = ID(h[atFileID:]), ID(h[atSeries:])
	f.compact = features&featureCompact != 0
	f.state = h[atState]
	f.count = min(le.Uint64(h[atEntryCount:]), maxOffset)
	f.firstArray = le.Uint64(h[atFirstArray:])
	f.end = min(le.Uint64(h[atHeaderSize:])+le.Uint64(h[atArenaSize:]), maxOffset)
	f.buffers.expire()
	return nil
}

func readAt(content io.ReaderAt, into []byte, offset uint64) error {
	n, err := content.ReadAt(into, int64(offset))
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return errCutShort
	}
	return err
}

// object returns the first head bytes, and the size, of an object. They are valid until w is used again.
func (f *file) object(w *window, offset uint64, kind byte, head uint64) (start []byte, size uint64, err error) {
	if offset < headerSize || offset > f.end || head > f.end-offset || offset%8 != 0 {
		return nil, 0, fmt.Errorf("no object can be at offset %d", offset)
	}
	if start, err = w.at(f.content, offset, head); err != nil {
		return nil, 0, err
	}
	size = le.Uint64(start[atObjectSize:])
	if start[0] != kind || size < head || size > f.end-offset {
		return nil, 0, fmt.Errorf("the object at offset %d is damaged", offset)
	}
	return start, size, nil
}

// offsetIn reads a reference to an object.
func (f *file) offsetIn(item []byte) uint64 {
	if f.compact {
		return uint64(le.Uint32(item))
	}
	return le.Uint64(item)
}

// itemSizes returns the size of a reference in an array and in an entry.
func (f *file) itemSizes() (inArray, inEntry uint64) {
	if f.compact {
		return 4, 4
	}
	return 8, 16
}

// extendChain finds the next array.
func (f *file) extendChain() error {
	next, last := f.firstArray, array{}
	if len(f.arrays) > 0 {
		last = f.arrays[len(f.arrays)-1]
		head, _, err := f.object(nil, last.offset, typeArray, arrayHead)
		if err != nil {
			return err
		}
		next = le.Uint64(head[atNextArray:])
	}
	if next <= last.offset || len(f.arrays) == maxArrays {
		return fmt.Errorf("the chain breaks after %d entries", last.end)
	}
	_, size, err := f.object(nil, next, typeArray, arrayHead)
	if err == nil {
		itemSize, _ := f.itemSizes()
		f.arrays = append(f.arrays, array{next, last.end, last.end + (size-arrayHead)/itemSize})
	}
	return err
}

// locate returns the offset of entry n.
func (f *file) locate(n uint64) (uint64, error) {
	for len(f.arrays) == 0 || n >= f.arrays[len(f.arrays)-1].end {
		if err := f.extendChain(); err != nil {
			return 0, fmt.Errorf("%w: %w", errNoIndex, err)
		}
	}
	a := f.arrays[sort.Search(len(f.arrays), func(i int) bool { return n < f.arrays[i].end })]
	itemSize, _ := f.itemSizes()
	item, err := f.buffers.forIndex().at(f.content, a.offset+arrayHead+(n-a.first)*itemSize, itemSize)
	if err != nil {
		return 0, err
	}
	return f.offsetIn(item), nil
}

// A place is an entry whose fields have yet to be read.
type place struct {
	Cursor
	offset, size uint64
}

func (f *file) peek(n uint64) (p place, err error) {
	if p.offset, err = f.locate(n); err != nil {
		return p, err
	}
	head, size, err := f.object(f.buffers.forEntries(), p.offset, typeEntry, entryHead)
	if err != nil {
		return p, err
	}
	p.size, p.Cursor = size, Cursor{
		Series: f.series, Sequence: le.Uint64(head[atSequence:]), Boot: ID(head[atBoot:]),
		Monotonic: le.Uint64(head[atMonotonic:]), Realtime: le.Uint64(head[atRealtime:]), Hash: le.Uint64(head[atHash:]),
	}
	const latestTime = 1 << 55 // as systemd has it
	if _, itemSize := f.itemSizes(); size > entryHead+maxFields*itemSize || p.Sequence == 0 || p.Realtime == 0 || p.Realtime >= latestTime {
		return p, fmt.Errorf("the entry at offset %d is damaged", p.offset)
	}
	_, err = f.buffers.forEntries().at(f.content, p.offset, size) // all of it must be there
	return p, err
}

// after returns the number of the first entry that comes after a cursor. In doubt it errs towards the start.
func (f *file) after(c *Cursor) uint64 {
	return uint64(sort.Search(int(f.count), func(n int) bool {
		p, err := f.peek(uint64(n))
		return err != nil || p.compare(c) > 0
	}))
}

// read fills e with the fields that can be read, and returns why any other cannot.
func (f *file) read(p *place, e *Entry) (damage error) {
	if f.buffers == nil {
		f.buffers = newBuffers()
	}
	e.reset(p.Cursor)
	whole, err := f.buffers.entries.at(f.content, p.offset, p.size)
	if err != nil {
		return err
	}
	_, itemSize := f.itemSizes()
	for items := whole[entryHead:]; uint64(len(items)) >= itemSize; items = items[itemSize:] {
		if err := f.readField(f.offsetIn(items), e); err != nil {
			damage = err
		}
	}
	return damage
}

// readField adds a data object to e. A value is stored once in a file, so it lies either just before the entry, or far back and is common.
func (f *file) readField(offset uint64, e *Entry) error {
	head := uint64(dataHead)
	if f.compact {
		head = compactDataHead
	}
	slot := f.buffers.slot(offset)
	if slot.offset == offset && offset != 0 {
		return e.add(0, slot.field)
	}
	w := f.buffers.holding(offset, head)
	start, size, err := f.object(w, offset, typeData, head)
	if err != nil {
		return err
	}
	if size-head > MaxEntry {
		return errTooLarge
	}
	flags := start[atFlags]
	stored, err := f.buffers.holding(offset, size).at(f.content, offset, size)
	if err != nil {
		return err
	}
	if w == &f.buffers.elsewhere && flags == 0 && size-head <= maxCommon {
		slot.offset, slot.field = offset, append(slot.field[:0], stored[head:]...)
	}
	return e.add(flags, stored[head:])
}
