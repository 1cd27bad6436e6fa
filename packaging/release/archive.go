package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An entry is a file in a tar, or a folder if its name ends in a slash.
type entry struct {
	name    string
	mode    int64
	owner   int
	content []byte
	source  string // the file to read, in place of content
}

func (r *release) tar(entries []entry) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		var err error
		if e.source != "" {
			if e.content, err = os.ReadFile(e.source); err != nil {
				return nil, err
			}
		}
		header := &tar.Header{Name: e.name, Mode: e.mode, Uid: e.owner, Gid: e.owner, Size: int64(len(e.content)), ModTime: r.time}
		if strings.HasSuffix(e.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err = w.WriteHeader(header); err == nil {
			_, err = w.Write(e.content)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(content) // into memory
	_ = w.Close()
	return out.Bytes()
}

// archive writes the binary, the manual and a configuration to start from.
func (r *release) archive(t target) error {
	folder := r.baseName(t) + "/"
	entries := []entry{
		{name: folder + "runnel", mode: 0o755, source: t.binary},
		{name: folder + "runnel.1", mode: 0o644, source: filepath.Join(r.root, "packaging/runnel.1")},
		{name: folder + "fluent.conf", mode: 0o644, source: filepath.Join(r.root, "packaging/linux/fluent.conf")},
		{name: folder + "README.md", mode: 0o644, source: filepath.Join(r.root, "README.md")},
	}
	err := fs.WalkDir(os.DirFS(r.root), "docs", func(name string, found fs.DirEntry, err error) error {
		if err == nil && !found.IsDir() {
			entries = append(entries, entry{name: folder + name, mode: 0o644, source: filepath.Join(r.root, name)})
		}
		return err
	})
	if err != nil {
		return err
	}
	content, err := r.tar(entries)
	if err != nil {
		return err
	}
	return r.write(r.baseName(t)+".tar.gz", gzipped(content))
}
