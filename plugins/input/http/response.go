package http

import (
	"strconv"
	"strings"
)

const (
	statusOK                = "200 OK"
	statusNoContent         = "204 No Content"
	statusBadRequest        = "400 Bad Request"
	statusForbidden         = "403 Forbidden"
	statusBodyTooLarge      = "413 Request Entity Too Large"
	statusExpectationFailed = "417 Expectation Failed"
	statusHeadTooLarge      = "431 Request Header Fields Too Large"
	statusUnavailable       = "503 Service Unavailable"
)

const emptyGIF = "GIF89a\x01\x00\x01\x00\x80\xff\x00\xff\xff\xff\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"

// A response is an answer. As an error, it is the last one on its connection.
type response struct {
	status  string
	isImage bool
	headers []byte // further ones, each with its line end
	body    string
}

func (r response) Error() string { return strings.Replace(strings.TrimSpace(r.body), "\n", ": ", 1) }

func successResponse(c Config) response {
	switch {
	case c.RespondWithEmptyImg:
		return response{status: statusOK, isImage: true, body: emptyGIF}
	case c.Use204Response:
		return response{status: statusNoContent}
	}
	return response{status: statusOK}
}

func explain(status string, err error) response {
	return response{status: status, body: status + "\n" + err.Error() + "\n"}
}

func (r *request) send(answer response, keepAlive bool) {
	contentType, connection := "text/plain", "close"
	if answer.isImage {
		contentType = "image/gif; charset=utf-8"
	}
	if keepAlive {
		connection = "Keep-Alive"
	}
	out := append(append(r.output[:0], "HTTP/1.1 "...), answer.status...)
	out = appendHeader(append(out, "\r\n"...), "Content-Type", contentType)
	out = appendHeader(append(out, answer.headers...), "Connection", connection)
	out = strconv.AppendInt(append(out, "Content-Length: "...), int64(len(answer.body)), 10)
	out = append(out, "\r\n\r\n"...)
	if !r.header.IsHead() {
		out = append(out, answer.body...)
	}
	r.write(out)
	r.output = out
}

// write ignores failure: a client that has left without its answers may still have sent more requests.
func (r *request) write(data []byte) { _, _ = r.conn.Write(data) }

func appendHeader[T string | []byte](dst []byte, name string, value T) []byte {
	return append(append(append(append(dst, name...), ": "...), value...), "\r\n"...)
}
