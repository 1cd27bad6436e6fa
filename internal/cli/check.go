package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
)

const checkHelp = `Finds every mistake in a configuration at once. It writes nothing and contacts no server.

  runnel check fluent.conf
  runnel check -f agent.conf -n agent1    for a Flume agent

An error keeps the configuration from starting. A warning is most likely a mistake: a misspelt parameter,
a shadowed <match>, a tag that matches nothing, a loop, an unreadable file. A note may well be meant, such
as a setting that can lose data. The exit status is 1 after an error, or with --strict after a warning.`

// A remark is a problem with its severity: error, warning or note.
type remark struct {
	config.Problem
	severity string
}

func (p Program) check(args []string) error {
	flags := newFlags(checkHelp)
	locator := declareLocator(flags, args)
	strict := flags.Bool("strict", false, "fail on warnings too")
	asJSON := jsonFlag(flags)
	if err := parse(flags, args); err != nil {
		return err
	}
	if file, ok := locator.(*sourceFlags); ok && flags.NArg() == 1 && !flags.Changed("config") {
		file.path = flags.Arg(0)
	} else if flags.NArg() > 0 {
		return usagef("check takes one configuration, but %q is another", flags.Arg(flags.NArg()-1))
	}
	source, err := locator.source(func(s *engine.System) { s.WithoutSource = false })
	if err != nil {
		return err
	}
	cfg := source.Read()
	notes := engine.New(logging.New(io.Discard), p.Pool).Audit(cfg)
	remarks, counts := rank(cfg.Report, notes)
	if *asJSON {
		err = printRemarksAsJSON(remarks)
	} else {
		printRemarks(source.Name(), remarks, counts)
	}
	if err == nil && (cfg.Report.Failed() || *strict && counts["warning"] > 0) {
		return errReported
	}
	return err
}

func rank(problems, notes *config.Report) (remarks []remark, counts map[string]int64) {
	counts = map[string]int64{}
	for _, problem := range (&config.Report{Problems: slices.Concat(problems.Problems, notes.Problems)}).Sorted() {
		severity := "error"
		if slices.Contains(notes.Problems, problem) {
			severity = "note"
		} else if problem.Warning {
			severity = "warning"
		}
		counts[severity]++
		remarks = append(remarks, remark{problem, severity})
	}
	return remarks, counts
}

func printRemarks(name string, remarks []remark, counts map[string]int64) {
	colours := paletteFor(os.Stdout)
	paint := map[string]func(string) string{"error": colours.red, "warning": colours.yellow, "note": colours.cyan}
	for _, r := range remarks {
		fmt.Printf("%s %s\n", paint[r.severity](r.severity+":"), printableLines(r.Show()))
	}
	var totals []string
	for _, severity := range []string{"error", "warning", "note"} {
		if counts[severity] > 0 {
			totals = append(totals, paint[severity](count(counts[severity], severity)))
		}
	}
	fmt.Printf("%s: %s\n", printable(name), cmp.Or(strings.Join(totals, ", "), colours.green("no problems")))
}

func printRemarksAsJSON(remarks []remark) error {
	for _, r := range remarks {
		line := struct {
			Severity string `json:"severity"`
			File     string `json:"file,omitempty"`
			Line     int    `json:"line,omitempty"`
			Column   int    `json:"column,omitempty"`
			Message  string `json:"message"`
			Hint     string `json:"hint,omitempty"`
		}{Severity: r.severity, Line: r.Pos.Line, Column: r.Pos.Column, Message: r.Cause, Hint: r.Hint}
		if r.Pos.File != nil {
			line.File = r.Pos.File.Name
		}
		if err := printJSON(line); err != nil {
			return err
		}
	}
	return nil
}
