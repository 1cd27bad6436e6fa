package buffer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/decompress"
)

// A chunk's file is a series of frames, each complete in itself and checksummed,
// so that damage costs only the frames it touches. docs/storage.md has the layout.
const (
	magic      = "RNL\x01" // the last byte is the format's version
	headerSize = 36
	maxFrame   = 2*MaxEventSize + 1<<20
)

type frameKind uint8

const (
	kindEvents  frameKind = iota
	kindSettled           // a bitmap of the chunk's events that need no further attempt
)

type compression uint8

const (
	uncompressed compression = iota
	gzipped
	zstandard
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// appendFrame appends f in its stored form.
func appendFrame(dst []byte, kind frameKind, keyID string, f frame, method compression) []byte {
	start := len(dst)
	dst = append(append(dst, make([]byte, headerSize)...), keyID...)
	for _, section := range [][]byte{f.data, f.index} {
		switch method {
		case gzipped:
			dst = compress.Append(dst, compress.Gzip, section)
		case zstandard:
			dst = compress.Append(dst, compress.Zstd, section)
		default:
			dst = append(dst, section...)
		}
	}
	header, body := dst[start:start:start+headerSize], dst[start+headerSize:]
	header = append(append(header, magic...), byte(kind), byte(method), 0, 0)
	for _, n := range []int{f.count, len(keyID), len(f.data), len(f.index), len(body), int(checksum(body))} {
		header = binary.LittleEndian.AppendUint32(header, uint32(n))
	}
	_ = binary.LittleEndian.AppendUint32(header, checksum(header))
	return dst
}

// A storedFrame is a frame as read back. Its bytes are valid until the next is read.
type storedFrame struct {
	frame
	kind  frameKind
	keyID []byte
}

// A span is a range of a file's bytes.
type span struct{ from, to int64 }

// A fileScanner reads the intact frames in the first size bytes of a file, and notes what lies between them.
type fileScanner struct {
	file     io.ReaderAt
	size, at int64
	damaged  []span

	stored, plain []byte
}

var errDamaged = errors.New("the frame is damaged")

// next returns the next intact frame, or io.EOF.
func (s *fileScanner) next() (storedFrame, error) {
	for s.at < s.size {
		f, size, err := s.read()
		if !errors.Is(err, errDamaged) {
			s.at += size
			return f, err
		}
		from := s.at
		if err := s.seekMagic(from + max(size, 1)); err != nil {
			return f, err
		}
		if last := len(s.damaged) - 1; last >= 0 && s.damaged[last].to == from {
			s.damaged[last].to = s.at
		} else {
			s.damaged = append(s.damaged, span{from, s.at})
		}
	}
	return storedFrame{}, io.EOF
}

// read returns the frame at s.at with its stored size, which for a damaged frame is 0 unless its header is intact.
func (s *fileScanner) read() (f storedFrame, size int64, err error) {
	header, err := s.load(s.at, headerSize)
	if err != nil {
		return f, 0, err
	}
	word := func(i int) int { return int(binary.LittleEndian.Uint32(header[8+4*i:])) }
	if string(header[:len(magic)]) != magic || word(6) != int(checksum(header[:headerSize-4])) {
		return f, 0, errDamaged
	}
	f.kind, f.count = frameKind(header[4]), word(0)
	method, keySize, dataSize, indexSize, bodySize, sum := compression(header[5]), word(1), word(2), word(3), word(4), word(5)
	if keySize > bodySize || max(bodySize, dataSize+indexSize) > maxFrame || f.kind == kindEvents && f.count > indexSize/noteSize {
		return f, 0, errDamaged
	}
	size = min(headerSize+int64(bodySize), s.size-s.at)
	body, err := s.load(s.at+headerSize, bodySize)
	if err != nil {
		return f, size, err
	}
	if sum != int(checksum(body)) {
		return f, size, errDamaged
	}
	f.keyID, body = body[:keySize], body[keySize:]
	if method != uncompressed {
		format := map[compression]decompress.Format{gzipped: decompress.Gzip, zstandard: decompress.Zstd}[method]
		s.plain, err = decompress.Append(s.plain[:0], format, body, int64(dataSize+indexSize))
		body = s.plain
	}
	if err != nil || len(body) != dataSize+indexSize {
		return f, size, errDamaged
	}
	f.data, f.index = body[:dataSize], body[dataSize:]
	return f, size, nil
}

func (s *fileScanner) load(at int64, size int) ([]byte, error) {
	if at+int64(size) > s.size {
		return nil, errDamaged
	}
	s.stored = slices.Grow(s.stored[:0], size)[:size]
	if n, err := s.file.ReadAt(s.stored, at); n < size && errors.Is(err, io.EOF) {
		return nil, errDamaged
	} else if n < size {
		return nil, err
	}
	return s.stored, nil
}

// seekMagic moves to the next place from at where a frame might start, or to the end.
func (s *fileScanner) seekMagic(at int64) error {
	for window := 256; at+headerSize <= s.size; window = min(2*window, 64<<10) {
		data, err := s.load(at, int(min(int64(window), s.size-at)))
		if errors.Is(err, errDamaged) {
			break
		} else if err != nil {
			return err
		}
		if i := bytes.Index(data, []byte(magic)); i >= 0 {
			s.at = at + int64(i)
			return nil
		}
		at += int64(len(data) - len(magic) + 1)
	}
	s.at = s.size
	return nil
}
