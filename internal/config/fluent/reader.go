// Package fluent reads Fluentd's configuration files, in the v1 grammar or in
// YAML, and rewrites the spellings of v0.12.
package fluent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/glob"
	"github.com/runnel-log/runnel/lib/ruby"
)

// Limits on a configuration, far above real use.
const (
	maxFileSize  = 16 << 20
	maxIncludes  = 10_000
	maxNesting   = 64
	maxParams    = 10_000 // in one section
	fetchTimeout = 30 * time.Second
)

// A Reader reads the files of one configuration. It may read them again for
// another worker, and then uses the text that it fetched the first time.
type Reader struct {
	Report *config.Report
	// Scope is what "#{...}" can see.
	Scope ruby.LoadScope
	// Encoding is that of files without a byte order mark. The default is UTF-8.
	Encoding encoding.Encoding

	files    map[string]*config.File
	open     []string        // the files being read, outermost first
	read     map[string]bool // the files of the present tree
	includes int
}

// IsYAML reports whether a file's name says that it is YAML.
func IsYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// ReadFile starts a tree: it adds the sections of the main file to root.
func (r *Reader) ReadFile(root *config.Section, path string, yaml bool) {
	r.includes, r.read = 0, map[string]bool{}
	r.readFile(root, path, yaml)
}

func (r *Reader) readFile(root *config.Section, path string, yaml bool) {
	r.within(path, config.Pos{}, func(file *config.File) {
		if yaml {
			r.parseYAML(root, file)
		} else {
			r.parse(root, file, filepath.Dir(path), 0)
		}
	})
}

// ReadText adds the sections in text to root. Its includes are relative to the working directory.
func (r *Reader) ReadText(root *config.Section, name, text string) {
	r.parse(root, &config.File{Name: name, Text: withLineFeeds(text)}, ".", 0)
}

// ReadFolder adds the files under dir, at any depth, that ReadFile has not read already. The folder need not exist.
func (r *Reader) ReadFolder(root *config.Section, dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			r.Report.Warnf(config.Pos{}, "", "config_include_dir: cannot read %s: %v", path, bare(err))
		case !entry.IsDir() && (IsYAML(path) || filepath.Ext(path) == ".conf") && !r.read[identity(path)]:
			r.readFile(root, path, IsYAML(path))
		}
		return nil
	})
}

// identity is the same for all the paths of one file.
func identity(name string) string {
	absolute, err := filepath.Abs(name)
	if err != nil || isURL(name) {
		return name
	}
	if target, err := filepath.EvalSymlinks(absolute); err == nil {
		return target
	}
	return absolute
}

func isURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// expand lists the files that an include names.
func (r *Reader) expand(target, dir string, pos config.Pos) []string {
	if isURL(target) {
		return []string{target}
	}
	path := strings.TrimPrefix(target, "file://")
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	pattern := path
	if !filepath.IsAbs(path) {
		pattern, path = filepath.Join(glob.Quote(dir), path), filepath.Join(dir, path)
	}
	paths, err := glob.Expand(pattern)
	if err != nil {
		r.Report.Errorf(pos, "", "cannot include %s: %v", path, err)
	} else if len(paths) == 0 && !strings.ContainsAny(target, "*?[{") {
		r.Report.Warnf(pos, "", "there is no file %s to include", path)
	}
	return paths
}

// within calls read with the text of a file, unless that cannot be had or is being read already.
func (r *Reader) within(name string, pos config.Pos, read func(*config.File)) {
	id := identity(name)
	if slices.Contains(r.open, id) {
		r.Report.Errorf(pos, "narrow the pattern, or move the included files to a folder of their own", "%s includes itself", shown(name))
		return
	}
	r.includes++
	if r.includes > maxIncludes {
		r.Report.Errorf(pos, "", "more than %d files are included", maxIncludes)
		return
	}
	if r.files[id] == nil {
		text, err := r.fetch(name)
		if err != nil {
			r.Report.Errorf(pos, "", "cannot read %s: %v", shown(name), err)
			return
		}
		if r.files == nil {
			r.files = map[string]*config.File{}
		}
		r.files[id] = &config.File{Name: shown(name), Text: text}
	}
	r.open = append(r.open, id)
	r.read[id] = true
	read(r.files[id])
	r.open = r.open[:len(r.open)-1]
}

// shown leaves out the parts of a URL that may be secret.
func shown(name string) string {
	if u, err := url.Parse(name); err == nil && isURL(name) {
		return u.Scheme + "://" + u.Host + u.Path
	}
	return name
}

func (r *Reader) fetch(name string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	body, err := open(ctx, name)
	if err != nil {
		return "", err
	}
	defer body.Close()
	decoder := unicode.BOMOverride(cmp.Or(r.Encoding, encoding.Nop).NewDecoder())
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(body, decoder), maxFileSize+1))
	if len(text) > maxFileSize {
		return "", fmt.Errorf("it is larger than %d MB", maxFileSize>>20)
	}
	return withLineFeeds(string(text)), bare(err)
}

func withLineFeeds(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

func open(ctx context.Context, name string) (io.ReadCloser, error) {
	if !isURL(name) {
		file, err := os.Open(name)
		return file, bare(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, name, nil)
	if err != nil {
		return nil, bare(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, bare(err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return response.Body, nil
}

// bare drops the wrapper in which package os or net/http repeats the name.
func bare(err error) error {
	if wrapper, ok := err.(interface{ Unwrap() error }); ok {
		return wrapper.Unwrap()
	}
	return err
}

// dirOf returns what the includes of a file are relative to.
func dirOf(name string) string {
	if isURL(name) {
		return "/"
	}
	return filepath.Dir(name)
}
