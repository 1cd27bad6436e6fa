// Package runnel is the whole program, with every built-in plugin. To add a plugin, build it from a module of your own:
//
//	package main
//
//	import (
//		"github.com/runnel-log/runnel"
//
//		_ "example.com/logs/redact"
//	)
//
//	func main() { runnel.Main() }
//
// Package [github.com/runnel-log/runnel/plugin] says how a plugin is written.
package runnel

import (
	"os"

	"github.com/runnel-log/runnel/internal/cli"
	_ "github.com/runnel-log/runnel/plugins/all" // the built-in plugins
)

// Main obeys the command line, and exits.
func Main() { os.Exit(cli.Main(os.Args[1:])) }
