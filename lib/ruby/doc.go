// Package ruby compiles the Ruby that configurations embed: "#{...}", which is
// evaluated at load by [EvalEmbedded], and ${...}, which a [Program] evaluates for each event.
//
// Source is parsed to nodes, and each node compiles itself to a closure. A method is one
// row in its class's table. Names that no table has are refused when they are compiled.
// Nothing here runs a command, opens a connection or compiles Ruby from an event, and the
// steps and memory of an evaluation are bounded.
package ruby
