// Command release builds runnel's archives, packages and images. It is a module of its own, so
// that what it needs stays out of runnel's. Run it as packaging/build.
package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}
	allKinds   = []string{"archive", "deb", "rpm", "image"}
)

// A release is one run of the command.
type release struct {
	root, out         string
	targets, kinds    []string
	prebuilt          string
	version, revision string
	time              time.Time
	scratch           string
	sums              map[string]string // of the files written, by name
}

// A target is one system, with runnel built for it.
type target struct {
	os, arch string
	binary   string
}

func main() {
	r := &release{targets: allTargets, kinds: allKinds, sums: map[string]string{}}
	flag.StringVar(&r.root, "root", ".", "runnel's source `folder`")
	flag.StringVar(&r.out, "out", "", "the `folder` to write into (default dist/ in the source folder)")
	flag.Func("target", "build for these `systems` only: "+strings.Join(allTargets, ","), someOf(&r.targets))
	flag.Func("only", "build these `kinds` only: "+strings.Join(allKinds, ","), someOf(&r.kinds))
	flag.StringVar(&r.prebuilt, "binary", "", "pack this `file`, such as a build with plugins of your own; needs one -target")
	flag.StringVar(&r.revision, "revision", "1", "the packages' `number` within a version")
	flag.Parse()
	if err := r.run(); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

// someOf returns a flag that narrows a list.
func someOf(list *[]string) func(string) error {
	known := *list
	return func(text string) error {
		*list = strings.Split(text, ",")
		if slices.ContainsFunc(*list, func(name string) bool { return !slices.Contains(known, name) }) {
			return fmt.Errorf("the choices are %s", strings.Join(known, ", "))
		}
		return nil
	}
}

func (r *release) run() (err error) {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected %q; see -help", flag.Arg(0))
	case r.prebuilt != "" && len(r.targets) != 1:
		return errors.New("-binary needs the one -target that it was built for")
	}
	if err := r.identify(); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "runnel-release-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	r.out = cmp.Or(r.out, filepath.Join(r.root, "dist"))
	if err := errors.Join(os.MkdirAll(r.out, 0o755), r.stage()); err != nil {
		return err
	}
	for _, name := range r.targets {
		if err := r.build(name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	var sums []string
	for _, name := range slices.Sorted(maps.Keys(r.sums)) {
		sums = append(sums, r.sums[name]+"  "+name+"\n")
	}
	return r.write("SHA256SUMS", []byte(strings.Join(sums, "")))
}

// identify finds the version, and the time that files are stamped with.
func (r *release) identify() error {
	doc, err := exec.Command("go", "-C", r.root, "doc", "./plugin", "Version").Output()
	found := regexp.MustCompile(`const Version = "(.+)"`).FindSubmatch(doc)
	if found == nil {
		return errors.Join(errors.New("cannot find plugin.Version in "+r.root), err)
	}
	r.version, r.time = string(found[1]), time.Now().UTC().Truncate(time.Second)
	if epoch := os.Getenv("SOURCE_DATE_EPOCH"); epoch != "" {
		seconds, err := strconv.ParseInt(epoch, 10, 64)
		r.time = time.Unix(seconds, 0).UTC()
		return err
	}
	return nil
}

func (r *release) build(name string) error {
	t := target{binary: r.prebuilt}
	t.os, t.arch, _ = strings.Cut(name, "/")
	if t.binary == "" {
		t.binary = filepath.Join(r.scratch, "runnel-"+t.os+"-"+t.arch)
		cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", t.binary, "./cmd/runnel")
		cmd.Dir, cmd.Stderr, cmd.Env = r.root, os.Stderr, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	for _, kind := range r.kinds {
		var err error
		switch {
		case kind == "archive":
			err = r.archive(t)
		case t.os != "linux":
		case kind == "image":
			err = r.image(t)
		default:
			err = r.packages(t, kind)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
	}
	return nil
}

func (r *release) write(name string, content []byte) error {
	path := filepath.Join(r.out, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	r.sums[name] = fmt.Sprintf("%x", sha256.Sum256(content))
	fmt.Println(path)
	return nil
}

func (r *release) baseName(t target) string { return "runnel_" + r.version + "_" + t.os + "_" + t.arch }
