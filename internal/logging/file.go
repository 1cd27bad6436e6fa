package logging

import (
	"cmp"
	"errors"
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
	regular bool // a device or a pipe, such as /dev/stdout, must not be renamed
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
	info, err := file.Stat()
	f.regular = err == nil && info.Mode().IsRegular()
	if f.regular && info.Size() > 0 {
		f.written, f.period = info.Size(), f.Age.period(info.ModTime())
	}
	return nil
}

func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isDue() && f.moveAway() {
		_ = f.open() // if it fails, the renamed file is still the best place for the line
	}
	n, err := f.file.Write(line)
	f.written += int64(n)
	return n, err
}

// Fluentd's defaults, for when only one of Age and Size is set.
const (
	defaultFiles = 5
	defaultSize  = 1 << 20
)

// files returns how many a numeric Age keeps, with the present one.
func (f *File) files() int {
	if n, err := strconv.Atoi(string(f.Age)); err == nil {
		return n
	}
	return defaultFiles
}

func (f *File) isDue() bool {
	switch {
	case !f.regular, f.Age == "" && f.Size == 0:
		return false
	case f.period != "":
		return f.period != f.Age.period(time.Now())
	}
	return f.files() > 0 && f.written > cmp.Or(f.Size, defaultSize)
}

// moveAway gives the file the name of an old one, and reports whether its own name is free.
func (f *File) moveAway() bool {
	if _, err := os.Lstat(f.Path); errors.Is(err, fs.ErrNotExist) {
		return true // another program has taken it, so the old ones stay as they are
	}
	if f.period != "" {
		return os.Rename(f.Path, f.Path+"."+f.period) == nil
	}
	numbered := func(n int) string { return f.Path + "." + strconv.Itoa(n) }
	for n := f.files() - 2; n > 0; n-- {
		_ = os.Rename(numbered(n-1), numbered(n)) // the older ones may not exist yet
	}
	return os.Rename(f.Path, numbered(0)) == nil
}
