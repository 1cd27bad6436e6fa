package follow

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/runnel-log/runnel/lib/quickio"
)

const (
	headSize = 1024
	seamSize = 256
)

// A head is the checksum of a file's first lines. It is empty until the file has a whole line, and grows to headSize.
type head struct {
	at     int64 // after the NULs that a writer without O_APPEND leaves when its file is truncated
	length int
	sum    uint32
}

// A mark is an offset with the checksum of the bytes before it, which tells apart files that start alike.
type mark struct {
	offset int64
	seam   uint32
}

// seamLength is how many bytes the seam at offset covers.
func (h head) seamLength(offset int64) int { return int(max(0, min(seamSize, offset-h.at))) }

func checksum(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

// A node is a file on a disk. Its device is 0 until it has been seen in this run, as device numbers change at a reboot.
type node struct {
	device, inode uint64
}

func (n node) is(other node) bool {
	return n.inode == other.inode && (n.device == other.device || n.device == 0)
}

// A status is what stat tells. It is comparable.
type status struct {
	node
	size, modified int64
	mode           fs.FileMode
	deleted        bool
}

func statusOf(info fs.FileInfo, err error) (status, error) {
	if err != nil {
		return status{}, err
	}
	sys := info.Sys().(*syscall.Stat_t)
	device := uint64(sys.Dev) //nolint:unconvert // its type depends on the system
	return status{node{device, sys.Ino}, info.Size(), info.ModTime().UnixNano(), info.Mode(), sys.Nlink == 0}, nil
}

func stat(path string) (status, error) { return statusOf(os.Stat(path)) }

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// A handle is an open file with its status as last seen.
type handle struct {
	*os.File
	status
}

func openHandle(path string) (*handle, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe in the file's place must not block
	if err != nil {
		return nil, err
	}
	h := &handle{File: file}
	if err := h.update(); err != nil {
		file.Close()
		return nil, err
	}
	return h, nil
}

func (h *handle) update() (err error) {
	h.status, err = statusOf(h.Stat())
	return err
}

// read returns as much of buf as the file can fill from offset on.
func (h *handle) read(buf []byte, offset int64) ([]byte, error) {
	n, err := quickio.ReadAt(h.File, buf, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buf[:n], err
}

// scratch is for the short reads that establish identity.
type scratch [headSize]byte

func (s *scratch) holds(h *handle, offset int64, length int, sum uint32) (bool, error) {
	data, err := h.read(s[:length], offset)
	return len(data) == length && checksum(data) == sum, err
}

func (s *scratch) hasHead(h *handle, want head) (bool, error) {
	return s.holds(h, want.at, want.length, want.sum)
}

// continues reports whether h is the text that was read from x so far, and perhaps more.
func (s *scratch) continues(h *handle, x *file) (bool, error) {
	if h.size < x.next.offset || x.head.length == 0 {
		return h.size >= x.next.offset, nil
	}
	if same, err := s.hasHead(h, x.head); !same {
		return false, err
	}
	return s.hasSeam(h, x)
}

// hasSeam reports whether h has the bytes that were last read from x.
func (s *scratch) hasSeam(h *handle, x *file) (bool, error) {
	length := x.head.seamLength(x.next.offset)
	return s.holds(h, x.next.offset-int64(length), length, x.next.seam)
}

func (s *scratch) markAt(h *handle, known head, offset int64) (mark, error) {
	length := known.seamLength(offset)
	data, err := h.read(s[:length], offset-int64(length))
	return mark{offset, checksum(data)}, err
}

// growHead returns as much of h's head as exists by now, or known if h no longer starts with that.
func (s *scratch) growHead(h *handle, known head, newline Newline) (head, error) {
	if known.length == headSize || h.size <= known.at+int64(known.length) {
		return known, nil
	}
	at := known.at
	data, err := h.read(s[:], at)
	if known.length == 0 && len(data) > 0 && data[0] == 0 {
		if at, err = skipZeros(h); err != nil {
			return known, err
		}
		at = newline.align(at)
		data, err = h.read(s[:], at)
	}
	if len(data) < headSize {
		data = data[:newline.LastEnd(data)]
	}
	if err != nil || len(data) <= known.length || checksum(data[:known.length]) != known.sum {
		return known, err
	}
	// A read that meets a truncation can return text that the file never held.
	grown := head{at, len(data), checksum(data)}
	if same, err := s.hasHead(h, grown); !same {
		return known, err
	}
	return grown, nil
}

// skipZeros returns the offset of the first byte that is not NUL, or of the end.
func skipZeros(h *handle) (int64, error) {
	offset, err := h.Seek(0, unix.SEEK_DATA)
	if errors.Is(err, syscall.ENXIO) {
		return h.size, nil
	}
	buf := blocks.Get().(*block)
	defer blocks.Put(buf)
	for {
		data, err := h.read(buf[:], offset)
		zeros := len(data)
		if bytes.Count(data, []byte{0}) < len(data) {
			zeros -= len(bytes.TrimLeft(data, "\x00"))
		}
		offset += int64(zeros)
		if err != nil || zeros < len(buf) {
			return offset, err
		}
	}
}

// isCopyOf reports whether h holds nothing but the start of the file at path, as a copy does until its original is truncated.
func (s *scratch) isCopyOf(h *handle, path string) bool {
	original, err := openHandle(path)
	if err != nil {
		return false
	}
	defer original.Close()
	for _, offset := range []int64{0, max(0, h.size-headSize)} {
		ours, _ := h.read(s[:min(h.size, headSize)], offset)
		if same, _ := s.holds(original, offset, len(ours), checksum(ours)); !same {
			return false
		}
	}
	return true
}
