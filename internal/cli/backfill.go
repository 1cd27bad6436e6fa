package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/lib/decompress"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

const backfillHelp = `Reads plain, gzip or zstd files once, through a tail or TAILDIR source and all that follows it, and exits when all is delivered.

  runnel backfill -c fluent.conf /var/log/nginx/access.log.*.gz
  runnel backfill -f agent.conf -n agent1 --source r1 old/*.log
  xzcat old.log.xz | runnel backfill -c fluent.conf --source nginx -

A file goes to the source that follows its path, or the path that it had before it was rotated.
The collector may keep running: the two share no positions, buffers or ports.
The exit status is 1 if a file could not be read to its end, or if any event was not delivered.`

// A backlogFile is a file with the source that reads it.
type backlogFile struct {
	name string
	size int64 // 0 if it is not known
	engine.Reading
}

// A backfillResult is the outcome. The counts are of events.
type backfillResult struct {
	Files       int      `json:"files"` // that were read to their ends
	Read        int64    `json:"read"`
	Delivered   int64    `json:"delivered"` // summed over the outputs
	Filtered    int64    `json:"filtered"`
	Dropped     int64    `json:"dropped"`
	Undelivered int64    `json:"undelivered"`
	DeadLetters int64    `json:"dead_letters"`
	KeptAs      []string `json:"kept_as,omitempty"` // their names for runnel dead-letters
	Seconds     float64  `json:"seconds"`
}

func (p Program) backfill(args []string) error {
	flags := newFlags(backfillHelp)
	locator := declareLocator(flags, args)
	name := flags.String("source", "", "the source's `name`, @id, type or tag")
	timeout := flags.Duration("timeout", 0, "give up after this `time`, such as 10m; the default is never")
	asJSON := jsonFlag(flags)
	if err := parse(flags, args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		return usagef("backfill needs the files to read; see --help")
	}
	source, err := locator.source(func(s *engine.System) { s.WithoutSource = false })
	if err == nil {
		err = joinService(source.Path) // so that runnel dead-letters finds what this keeps
	}
	if err != nil {
		return err
	}
	bar, log := newProgress(os.Stderr), logging.New(os.Stdout)
	log.SetOutput(bar.around(os.Stdout), bar.around(os.Stderr))
	log.Level.Set(slog.LevelWarn)
	e := engine.New(log, p.Pool)
	plan, err := e.Check(source.Read())
	if err != nil {
		return err
	}
	aside := plan.SetAside(fmt.Sprint("backfill-", time.Now().Format("20060102-150405-"), os.Getpid()))
	files, err := chooseSources(aside, *name, flags.Args())
	if err != nil {
		return err
	}
	ctx, cancel := untilInterrupted(*timeout)
	defer cancel()
	context.AfterFunc(ctx, cancel) // a second interrupt ends the process, even while it waits on a silent pipe
	if err := e.Start(plan); err != nil {
		return err
	}
	result, err := readBacklog(ctx, e, files, bar)
	if *asJSON {
		err = errors.Join(err, printJSON(result))
	} else {
		result.print()
	}
	if err == nil && result.DeadLetters+result.Dropped > 0 {
		return errReported
	}
	return err
}

// chooseSources looks at all the files first, so that a slip in the last one's name sends nothing.
func chooseSources(backfill *engine.Backfill, source string, names []string) (files []backlogFile, err error) {
	for _, name := range names {
		file := backlogFile{name: name}
		if file.size, err = sizeOfReadable(name); err != nil {
			return nil, err
		}
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		unpacked := path
		for _, ending := range []string{".gz", ".zst", ".zstd"} {
			unpacked = strings.TrimSuffix(unpacked, ending)
		}
		formerPaths := slices.Concat([]string{unpacked}, follow.Originals(unpacked), []string{path})
		if file.Reading, err = backfill.Choose(source, formerPaths); err != nil {
			return nil, usagef("%s: %w", name, err)
		}
		files = append(files, file)
	}
	return files, nil
}

func sizeOfReadable(name string) (int64, error) {
	if name == "-" {
		return 0, nil
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return 0, err
	case info.IsDir():
		return 0, fmt.Errorf("%s is a folder; name the files in it", name)
	case !info.Mode().IsRegular():
		return 0, nil // a pipe can be read only once
	}
	return info.Size(), withContent(name, io.Discard, func(io.Reader) error { return nil })
}

// withContent calls use with what a file holds, unpacked. The file's own bytes are copied to tally.
func withContent(name string, tally io.Writer, use func(content io.Reader) error) (err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return err
		}
		defer file.Close()
	}
	content, err := decompress.Sniff(io.TeeReader(file, tally))
	if err == nil {
		defer content.Close()
		err = use(content)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is cut short; its whole lines up to there were read", name)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readBacklog reads the files, delivers their events and stops the engine.
func readBacklog(ctx context.Context, e *engine.Engine, files []backlogFile, bar *progress) (r backfillResult, err error) {
	var total int64
	for _, file := range files {
		total += file.size
	}
	began, stopBar := time.Now(), bar.start(total, func() (read, buffered int64) {
		now := tally(e.Status())
		return now.Read, now.Undelivered
	})
	whole := 0
	for _, file := range files {
		failure := withContent(file.name, bar, func(content io.Reader) error { return file.Read(ctx, content) })
		if ctx.Err() != nil {
			break
		}
		if failure == nil {
			whole++
		}
		err = errors.Join(err, failure)
	}
	if ctx.Err() != nil || !e.Drain(ctx) {
		err = errors.Join(err, fmt.Errorf("%w before all was delivered; another backfill would send the delivered events again", context.Cause(ctx)))
	}
	err = errors.Join(err, e.Stop())
	stopBar()
	r = tally(e.Status())
	r.Files, r.Seconds = whole, time.Since(began).Round(time.Millisecond).Seconds()
	for _, shelf := range e.RemoveAside() {
		r.KeptAs = append(r.KeptAs, shelf.Name())
	}
	return r, err
}

func tally(all []plugin.Status) (r backfillResult) {
	for _, s := range all {
		if s.Kind == plugin.KindInput {
			r.Read += s.Emitted
		}
		if s.Buffer != nil {
			r.Undelivered += s.Buffer.Events
		}
		r.Delivered += s.Delivered
		r.Filtered += s.Filtered
		r.Dropped += s.Dropped
		r.DeadLetters += s.DeadLetters
	}
	return r
}

// print writes to standard error, since the stdout output may have standard output.
func (r backfillResult) print() {
	colour, parts := paletteFor(os.Stderr), []string{fmt.Sprint(r.Delivered, " delivered")}
	if r.Filtered > 0 {
		parts = append(parts, fmt.Sprint(r.Filtered, " filtered"))
	}
	for _, loss := range []struct {
		events int64
		words  string
	}{{r.Dropped, " dropped"}, {r.Undelivered, " not delivered"}, {r.DeadLetters, " kept as dead letters"}} {
		if loss.events > 0 {
			parts = append(parts, colour.red(fmt.Sprint(loss.events, loss.words)))
		}
	}
	fmt.Fprintf(os.Stderr, "Read %s of %s in %.1fs: %s.\n", count(r.Read, "event"), count(int64(r.Files), "file"), r.Seconds, strings.Join(parts, ", "))
	if r.KeptAs != nil {
		fmt.Fprintln(os.Stderr, "To see those, give the same configuration to: runnel dead-letters show", printable(strings.Join(r.KeptAs, " ")))
	}
}
