package s3

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"strings"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/awsauth"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// originHeader marks an object with the chunk and the content that it was made from.
// By it, a retry knows an upload that arrived although its answer did not.
const originHeader = "X-Amz-Meta-Runnel-Origin"

// headers makes those of the requests for objects.
type headers struct {
	*Attributes
	reading  http.Header // of HEAD
	writing  http.Header // of PUT, as far as they never change
	metadata map[string]*placeholder.Template
}

func newHeaders(c *Config, contentType string) (*headers, error) {
	h := &headers{Attributes: &c.Attributes, reading: http.Header{}, metadata: map[string]*placeholder.Template{}}
	var errs []error
	set := func(header http.Header, param, name, value string) {
		if value == "" {
			return
		}
		if err := httpclient.SetHeader(header, name, value); err != nil {
			errs = append(errs, &plugin.ParamError{Param: param, Err: err})
		}
	}
	set(h.reading, "sse_customer_algorithm", "X-Amz-Server-Side-Encryption-Customer-Algorithm", h.CustomerAlgorithm)
	if key := []byte(h.CustomerKey); len(key) > 0 {
		set(h.reading, "sse_customer_key", "X-Amz-Server-Side-Encryption-Customer-Key", base64.StdEncoding.EncodeToString(key))
		set(h.reading, "sse_customer_key", "X-Amz-Server-Side-Encryption-Customer-Key-Md5", md5Of(key))
	}
	if h.ReducedRedundancy {
		h.StorageClass = "REDUCED_REDUNDANCY"
	}
	h.writing = h.reading.Clone()
	for _, s := range []struct{ param, name, value string }{
		{"store_as", "Content-Type", contentType},
		{"storage_class", "X-Amz-Storage-Class", h.StorageClass},
		{"tagging", "X-Amz-Tagging", h.Tagging},
		{"acl", "X-Amz-Acl", h.ACL},
		{"grant_full_control", "X-Amz-Grant-Full-Control", h.GrantFull},
		{"grant_read", "X-Amz-Grant-Read", h.GrantRead},
		{"grant_read_acp", "X-Amz-Grant-Read-Acp", h.GrantReadACL},
		{"grant_write_acp", "X-Amz-Grant-Write-Acp", h.GrantWriteACL},
		{"use_server_side_encryption", "X-Amz-Server-Side-Encryption", h.Encryption},
		{"ssekms_key_id", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id", h.KMSKey},
	} {
		set(h.writing, s.param, s.name, s.value)
	}
	for _, m := range h.Metadata {
		name := "X-Amz-Meta-" + m.Name
		set(http.Header{}, "s3_metadata", name, m.Value)
		h.metadata[name] = placeholder.Compile(strings.ReplaceAll(m.Value, "%{index}", markIndex), &c.Buffer, placeholder.Text)
	}
	return h, errors.Join(errs...)
}

// forContent returns the headers of an upload, but for the metadata.
func (h *headers) forContent(chunkID string, content httpclient.Body) (http.Header, error) {
	signed := sha256.New()
	sums := io.Writer(signed)
	name, checksum := h.checksum()
	if checksum != nil {
		sums = io.MultiWriter(signed, checksum)
	}
	if _, err := io.Copy(sums, content.Reader()); err != nil {
		return nil, err
	}
	header, digest := h.writing.Clone(), hex.EncodeToString(signed.Sum(nil))
	header.Set(awsauth.PayloadHeader, digest)
	header.Set(originHeader, chunkID+"-"+digest[:32])
	if checksum != nil {
		header.Set(name, base64.StdEncoding.EncodeToString(checksum.Sum(nil)))
	}
	return header, nil
}

func (h *headers) checksum() (header string, sum hash.Hash) {
	header = "X-Amz-Checksum-" + h.Checksum
	switch {
	case h.Checksum == "CRC32":
		return header, crc32.NewIEEE()
	case h.Checksum == "CRC32C":
		return header, crc32.New(crc32.MakeTable(crc32.Castagnoli))
	case h.Checksum == "SHA1":
		return header, sha1.New()
	case h.Checksum == "SHA256":
		return header, sha256.New()
	case h.Checksums:
		return "Content-Md5", md5.New()
	}
	return "", nil
}

func (h *headers) setMetadata(header http.Header, c plugin.Chunk, index string) error {
	for name, template := range h.metadata {
		value, err := template.Expand(c.Key(), c.ID())
		if err != nil {
			return err
		}
		header.Set(name, strings.ReplaceAll(value, markIndex, index))
	}
	return nil
}
