// Package all links every built-in plugin into a program.
package all

import (
	_ "github.com/runnel-log/runnel/plugin"
)
