package safefile

import (
	"io"
	"io/fs"
)

// Lock takes the file at path, which it creates if need be, until the result is closed or the process ends.
// It fails at once if another has it.
func Lock(path string, mode fs.FileMode) (io.Closer, error) {
	f, err := open(path, 0, mode)
	if err != nil {
		return nil, err
	}
	if err := tryLock(f); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
