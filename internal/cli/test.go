package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/config/fluent"
	"github.com/runnel-log/runnel/internal/config/flume"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/suite"
)

const testHelp = `Runs files of tests against a configuration. Nothing is written, sent or run.

  runnel test web.test.yaml
  runnel test tests/                  every *.test.yaml in a folder; the default is the current one

  config: fluent.conf                 # beside this file, or else give -c; for Flume add agent: NAME
  tests:
    - name: warnings go to the archive
      input: |                        # or records: [{level: warn}], with a tag
        WARN disk is full
      expect:                         # every event that is delivered or fails, in order
        - output: archive
          record: {level: WARN, message: disk is full}

The exit status is 1 if a test fails or cannot be run.`

// A tester runs suites, and counts their tests.
type tester struct {
	given           *engine.Source // by the command line, which wins over the files
	only            string
	asJSON, verbose bool
	colours         palette

	passed, failed int64
}

func test(args []string) error {
	t := tester{colours: paletteFor(os.Stdout)}
	flags := newFlags(testHelp)
	locator := declareLocator(flags, args)
	flags.StringVar(&t.only, "run", "", "run only the tests whose names hold this `text`")
	flags.BoolVarP(&t.verbose, "verbose", "v", false, "show every step of the tests that fail, as runnel try does")
	asJSON := jsonFlag(flags)
	if err := parse(flags, args); err != nil {
		return err
	}
	t.asJSON = *asJSON
	if namesConfiguration(flags) {
		source, err := locator.source(nil)
		if err != nil {
			return err
		}
		t.given = &source
	}
	paths, err := findSuites(flags.Args())
	if err != nil {
		return err
	}
	var unusable error
	for _, path := range paths {
		if err := t.runFile(path); err != nil {
			report(err)
			unusable = errReported
		}
	}
	switch {
	case t.passed+t.failed == 0 && unusable == nil:
		return fmt.Errorf("no test's name holds %q", t.only)
	case !t.asJSON && t.passed+t.failed > 0:
		fmt.Printf("%d passed, %d failed\n", t.passed, t.failed)
	}
	if t.failed > 0 {
		return errReported
	}
	return unusable
}

func findSuites(names []string) (paths []string, err error) {
	if len(names) == 0 {
		names = []string{"."}
	}
	for _, name := range names {
		entries, err := os.ReadDir(name)
		if err != nil {
			paths = append(paths, name) // to read it as a file tells what is wrong
			continue
		}
		before := len(paths)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".test.yaml") || strings.HasSuffix(entry.Name(), ".test.yml") {
				paths = append(paths, filepath.Join(name, entry.Name()))
			}
		}
		if len(paths) == before {
			return nil, usagef("the folder %s holds no *.test.yaml; see --help", name)
		}
	}
	return paths, nil
}

func (t *tester) runFile(path string) error {
	s, err := suite.Read(path)
	if err != nil {
		return err
	}
	source := engine.Source{Path: s.Config, YAML: fluent.IsYAML(s.Config)}
	switch {
	case t.given != nil:
		source = *t.given
	case s.Config == "":
		return fmt.Errorf("%s names no configuration; add config: FILE, or give -c", path)
	case s.Agent != "":
		source.Agent = &flume.Agent{Name: s.Agent, Files: []string{s.Config}}
	case isAgentFile(source):
		return fmt.Errorf("%s: %s is a file of Flume, so add agent: NAME", path, s.Config)
	}
	for _, c := range s.Cases {
		if !strings.Contains(c.Name, t.only) {
			continue
		}
		result, err := c.Run(source.Read()) // anew, so that no filter remembers another test
		if errors.As(err, new(*config.Report)) {
			return err
		}
		if err := t.record(s, c, result, err); err != nil {
			return err
		}
	}
	return nil
}

// record prints a test's result, or why it could not be run.
func (t *tester) record(s *suite.Suite, c suite.Case, result suite.Result, failure error) error {
	passed, why := failure == nil && result.Differences == nil, ""
	if failure != nil {
		why, result.Differences = failure.Error(), nil
	}
	if passed {
		t.passed++
	} else {
		t.failed++
	}
	if t.asJSON {
		return printJSON(struct {
			File        string             `json:"file"`
			Line        int                `json:"line"`
			Name        string             `json:"name"`
			Passed      bool               `json:"passed"`
			Error       string             `json:"error,omitempty"`
			Differences []suite.Difference `json:"differences,omitempty"`
			Untried     []string           `json:"untried,omitempty"`
		}{s.Path, c.Line, c.Name, passed, why, result.Differences, result.Untried})
	}
	out := bufio.NewWriter(os.Stdout)
	verdict := t.colours.red("FAIL")
	if passed {
		verdict = t.colours.green("ok  ")
	}
	fmt.Fprintln(out, verdict, printable(c.Name))
	for _, name := range result.Untried {
		fmt.Fprintln(out, "    ", t.colours.yellow("not tried, as it needs files, servers or commands: "+printable(name)))
	}
	if failure != nil {
		fmt.Fprintf(out, "     %s:%d: %s\n", printable(s.Path), c.Line, printableLines(why))
	}
	for _, d := range result.Differences {
		fmt.Fprintf(out, "     %s:%d: event %d: %s\n", printable(s.Path), d.Line, d.Event, printable(d.What))
		fmt.Fprintln(out, "      ", t.colours.green("want "+printable(cmp.Or(d.Want, "(none)"))))
		fmt.Fprintln(out, "      ", t.colours.red("got  "+printable(cmp.Or(d.Got, "(none)"))))
	}
	if t.verbose && !passed {
		fmt.Fprintln(out)
		show := traceWriter{out: out, colours: t.colours}
		for _, trace := range result.Traces {
			show.write(trace)
		}
	}
	return out.Flush()
}
