package follow

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/runnel-log/runnel/plugin"
)

// Audit reports the files that a parameter selects and that cannot be read, or that it selects none.
func Audit(param string, finder Finder) (findings []plugin.Finding) {
	const mostReported = 5
	paths, err := finder.Find(func(string) {})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		findings = append(findings, plugin.Unreadable(param, err))
	}
	missing := 0
	for _, path := range paths {
		switch err := tryToOpen(path); {
		case errors.Is(err, fs.ErrNotExist):
			missing++
		case err != nil && len(findings) < mostReported:
			findings = append(findings, plugin.Unreadable(param, err))
		}
	}
	if findings == nil && missing == len(paths) {
		findings = append(findings, plugin.Finding{Param: param, Cause: param + " names no file that exists", Hint: "files are read once they appear", Note: true})
	}
	return findings
}

// tryToOpen leaves pipes and devices alone, since to open one may have an effect.
func tryToOpen(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil:
		return err
	case info.IsDir():
		return &fs.PathError{Op: "open", Path: path, Err: syscall.EISDIR}
	case !info.Mode().IsRegular():
		return nil
	}
	file, err := os.Open(path)
	if err == nil {
		file.Close()
	}
	return err
}
