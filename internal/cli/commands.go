package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/suggest"
)

// A command is one word after runnel. Its function parses its flags before it does
// anything else, since help and completion call it with --help to learn them.
type command struct {
	name    string
	summary string
	run     func(args []string) error
}

// commands lists the commands in the order of the help.
func (p Program) commands() []command {
	return []command{
		{"agent", "run a Flume agent", p.agent},

		// Before a configuration runs.
		{"check", "find every mistake in a configuration", p.check},
		{"try", "show what becomes of sample lines, step by step", p.try},
		{"test", "check that inputs give the events that a file expects", test},
		{"plugins", "list the plugins, or one's parameters", listPlugins},

		// While it runs.
		{"tap", "watch events as they pass", tap},
		{"status", "say what each plugin is doing, and what is wrong", status},
		{"top", "show the same, live", top},
		{"ui", "draw the pipeline, live, in a browser", serveUI},
		{"send", "send events from standard input, as fluent-cat does", send},
		{"backfill", "read old log files through a source, once", p.backfill},
		{"dead-letters", "see and replay the events that ended nowhere", p.deadLetters},

		// After it has run.
		{"drain", "deliver what is buffered, then exit", p.drain},

		{"completion", "print the completion script for a shell", p.completion},
		{"version", "print the version", version},
		{"help", "describe a command", p.help},
	}
}

func findCommand(commands []command, name string) (command, error) {
	if i := slices.IndexFunc(commands, func(c command) bool { return c.name == name }); i >= 0 {
		return commands[i], nil
	}
	var names []string
	for _, c := range commands {
		names = append(names, c.name)
	}
	return command{}, usagef("there is no command %q; %s", name, cmp.Or(suggest.Hint(name, names), "to run a configuration, write runnel -c "+name))
}

const helpHelp = `Lists the commands, or describes one.

  runnel help drain`

func (p Program) help(args []string) error {
	flags := newFlags(helpHelp)
	if err := parse(flags, args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		return p.collect([]string{"--help"})
	}
	c, err := findCommand(p.commands(), flags.Arg(0))
	if err != nil {
		return err
	}
	return c.run([]string{"--help"})
}

func (p Program) commandList() string {
	var list strings.Builder
	for _, c := range p.commands() {
		fmt.Fprintf(&list, "  %-14s%s\n", c.name, c.summary)
	}
	return list.String()
}
