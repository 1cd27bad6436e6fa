// Package model tests runnel as a whole. It mixes writes, rotations, outages, reloads, restarts
// and power cuts at random, and then checks that every event is accounted for.
//
//	go test ./test/model -seed 7             # repeat one run's steps
//	go test ./test/model -for 30m -timeout 0 # keep trying new seeds
package model
