package logging

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/runnel-log/runnel/lib/safefile"
)

// Age is the rotate_age parameter: a number of old files to keep, or daily, weekly or monthly.
type Age string

// UnmarshalText checks the value.
func (a *Age) UnmarshalText(text []byte) error {
	*a = Age(text)
	if _, err := strconv.ParseUint(string(text), 10, 16); err != nil && a.period(time.Now()) == "" {
		return fmt.Errorf("%q is not a number, daily, weekly or monthly", text)
	}
	return nil
}

// period names the period that holds t, or returns "" if the age is a number.
func (a Age) period(t time.Time) string {
	switch a {
	case "daily":
	case "weekly":
		t = t.AddDate(0, 0, int(time.Saturday-t.Weekday()))
	case "monthly":
		t = time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, t.Location())
	default:
		return ""
	}
	return t.Format("20060102")
}

// A File is a log file. With an Age or a Size it rotates, and names old files as Fluentd does.
type File struct {
	Path          string
	Age           Age
	Size          int64
	Mode, DirMode fs.FileMode
	// Opened, if set, is called with each file before it is written to.
	Opened func(*os.File)

	mu      sync.Mutex
	file    *os.File
	written int64
	period  string
}

// Reopen opens the file by its name, as is needed after another program has renamed it.
func (f *File) Reopen() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open()
}

func (f *File) open() error {
	if err := safefile.MkdirAll(filepath.Dir(f.Path), f.DirMode); err != nil {
		return err
	}
	file, err := safefile.OpenAppend(f.Path, f.Mode)
	if err != nil {
		return err
	}
	if f.Opened != nil {
		f.Opened(file)
	}
	if f.file != nil {
		f.file.Close()
	}
	f.file, f.written, f.period = file, 0, f.Age.period(time.Now())
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		f.written, f.period = info.Size(), f.Age.period(info.ModTime())
	}
	return nil
}

func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.rotate() {
		_ = f.open() // if it fails, the renamed file is still the best place for the line
	}
	n, err := f.file.Write(line)
	f.written += int64(n)
	return n, err
}

// rotate renames the file if it is time to.
func (f *File) rotate() bool {
	const defaultFiles, defaultSize = 5, 1 << 20
	if f.period != "" {
		return f.period != f.Age.period(time.Now()) && os.Rename(f.Path, f.Path+"."+f.period) == nil
	}
	files, _ := strconv.Atoi(cmp.Or(string(f.Age), strconv.Itoa(defaultFiles)))
	if f.Age == "" && f.Size == 0 || files == 0 || f.written <= cmp.Or(f.Size, defaultSize) {
		return false
	}
	for n := files - 3; n >= 0; n-- {
		_ = os.Rename(f.Path+"."+strconv.Itoa(n), f.Path+"."+strconv.Itoa(n+1)) // the older ones may not exist yet
	}
	return os.Rename(f.Path, f.Path+".0") == nil
}
