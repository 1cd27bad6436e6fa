// Package webserve runs the small HTTP servers through which a collector is watched and steered.
package webserve

import (
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

const (
	requestTime = 10 * time.Second
	answerTime  = time.Minute
	idleTime    = 2 * time.Minute
	largestHead = 64 << 10
)

// Public answers short questions from anyone on the network, until stop is called. No client can hold it up for long.
func Public(l net.Listener, handler http.Handler) (stop func()) {
	return start(l, &http.Server{
		Handler: handler, ReadTimeout: requestTime, WriteTimeout: answerTime,
		ErrorLog: log.New(io.Discard, "", 0), // port scanners fail handshakes all day
	})
}

// Local answers the operator's own commands, until stop is called. An answer may be a stream that never ends.
func Local(l net.Listener, handler http.Handler) (stop func()) {
	return start(l, &http.Server{Handler: handler, ReadHeaderTimeout: requestTime})
}

func start(l net.Listener, server *http.Server) (stop func()) {
	server.IdleTimeout, server.MaxHeaderBytes = idleTime, largestHead
	go server.Serve(l) //nolint:errcheck // it ends only when it is closed
	return func() { server.Close() }
}
