//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
)

// A feeder prepares events, untimed, and returns the timed step that hands them to the collector.
type feeder func(r *rig, events [][]byte) (feed func() error)

// files spreads the events over n files and moves those into the tailed folder.
func files(n int) feeder {
	return namedFiles(n, func(i int) string { return fmt.Sprintf("app%d.log", i) })
}

func namedFiles(n int, name func(int) string) feeder {
	return func(r *rig, events [][]byte) func() error {
		var names []string
		for part := range slices.Chunk(events, (len(events)+n-1)/n) {
			names = append(names, name(len(names)))
			check(os.WriteFile(r.path("staged", names[len(names)-1]), bytes.Join(part, nil), 0o644))
		}
		return func() (err error) {
			for _, name := range names {
				err = errors.Join(err, os.Rename(r.path("staged", name), r.path("in", name)))
			}
			return err
		}
	}
}

// connections splits the events over n connections, and calls send for each at once.
func connections(n int, send func(conn net.Conn, events [][]byte) error) feeder {
	return func(r *rig, events [][]byte) func() error {
		return func() error {
			var wg sync.WaitGroup
			parts := slices.Collect(slices.Chunk(events, (len(events)+n-1)/n))
			errs := make([]error, len(parts))
			for i, part := range parts {
				wg.Go(func() {
					conn, err := r.dial()
					if err == nil {
						defer conn.Close()
						err = send(conn, part)
					}
					errs[i] = err
				})
			}
			wg.Wait()
			return errors.Join(errs...)
		}
	}
}

func sendLines(conn net.Conn, events [][]byte) error {
	for batch := range slices.Chunk(events, 200) {
		if _, err := conn.Write(bytes.Join(batch, nil)); err != nil {
			return err
		}
	}
	return nil
}

// sendPacked sends PackedForward messages of 1,000 events and waits for each acknowledgement.
func sendPacked(conn net.Conn, events [][]byte) error {
	n := 0
	for batch := range slices.Chunk(events, 1000) {
		n++
		entries := bytes.Join(batch, nil)
		token := fmt.Sprintf("\xb8%012d%012d", conn.LocalAddr().(*net.TCPAddr).Port, n)
		message := binary.BigEndian.AppendUint32([]byte("\x93\xa7app.web\xc6"), uint32(len(entries)))
		message = binary.BigEndian.AppendUint16(append(append(message, entries...), "\x82\xa4size\xcd"...), uint16(len(batch)))
		if _, err := conn.Write(append(message, "\xa5chunk"+token...)); err != nil {
			return err
		}
		if _, err := io.ReadFull(conn, make([]byte, len("\x81\xa3ack"+token))); err != nil {
			return err
		}
	}
	return nil
}

// sendMessages sends one Forward message per event, unacknowledged, as logging libraries do.
func sendMessages(conn net.Conn, events [][]byte) error {
	w := bufio.NewWriterSize(conn, 16<<10)
	for _, entry := range events {
		_, _ = w.WriteString("\x93\xa7app.web")
		_, _ = w.Write(entry[1:])
	}
	return w.Flush()
}

func sendRequests(conn net.Conn, events [][]byte) error {
	answers := bufio.NewReader(conn)
	for _, event := range events {
		if err := post(conn, answers, event); err != nil {
			return err
		}
	}
	return nil
}

func post(conn net.Conn, answers *bufio.Reader, event []byte) error {
	const head = "POST /app.web HTTP/1.1\r\nHost: localhost\r\nConnection: keep-alive\r\nContent-Type: application/json\r\n"
	if _, err := fmt.Fprintf(conn, head+"Content-Length: %d\r\n\r\n%s", len(event), event); err != nil {
		return err
	}
	resp, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return errors.New(resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
