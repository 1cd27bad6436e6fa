package cli

import (
	"fmt"

	"github.com/runnel-log/runnel/plugin"
)

const versionHelp = `Prints the version, and those of Fluentd and Flume whose configurations it runs.

  runnel version`

func version(args []string) error {
	if err := parseWithoutArgs(newFlags(versionHelp), args); err != nil {
		return err
	}
	return printVersion()
}

func printVersion() error {
	_, err := fmt.Println("runnel", plugin.Version, "(runs the configurations of Fluentd 1.19 and Flume 1.11)")
	return err
}
