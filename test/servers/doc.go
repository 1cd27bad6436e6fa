// Package servers tests the runnel binary against real servers and clients.
//
// The tests need Linux and the build tag "servers"; the script run, in this folder, installs
// what they use and runs them. Each starts its own servers, on loopback, and stops them.
package servers
