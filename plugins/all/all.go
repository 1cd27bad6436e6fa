// Package all links every built-in plugin into a program.
package all
