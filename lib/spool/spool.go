// Package spool holds content that is made once and read several times, such as a compressed chunk on its way to a server.
package spool

import (
	"bytes"
	"io"
	"os"
	"sync"

	"github.com/runnel-log/runnel/lib/safefile"
)

// MostInMemory is the largest expected size for which no file is made.
const MostInMemory = 8 << 20

// A Spool lies in memory or in a file without a name, so that a crash leaves nothing behind.
type Spool struct {
	memory *bytes.Buffer
	file   *os.File
	size   int64
}

var idle = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Fill returns a spool of content, which is expected to have at most so many bytes.
// A file goes into dir, or the system's temporary folder if that is empty.
func Fill(dir string, expected int64, content safefile.Content) (*Spool, error) {
	if expected <= MostInMemory {
		memory := idle.Get().(*bytes.Buffer)
		memory.Reset()
		if err := content(memory); err != nil {
			return nil, err
		}
		return &Spool{memory: memory, size: int64(memory.Len())}, nil
	}
	file, err := os.CreateTemp(dir, "spool-")
	if err != nil {
		return nil, err
	}
	size, err := fillNameless(file, content)
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Spool{file: file, size: size}, nil
}

func fillNameless(file *os.File, content safefile.Content) (size int64, err error) {
	if err := os.Remove(file.Name()); err != nil {
		return 0, err
	}
	if err := content.Into(file); err != nil {
		return 0, err
	}
	return file.Seek(0, io.SeekCurrent)
}

// Size returns the number of bytes.
func (s *Spool) Size() int64 { return s.size }

// Reader returns the bytes from their start.
func (s *Spool) Reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.memory.Bytes())
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

// Close frees the spool. It is called once, when no reader is in use.
func (s *Spool) Close() error {
	if s.file == nil {
		idle.Put(s.memory)
		return nil
	}
	return s.file.Close()
}
