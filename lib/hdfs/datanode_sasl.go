package hdfs

import (
	"bufio"
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/rc4" // DIGEST-MD5 has nothing better, and it only carries the AES keys where the cluster has those
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A digestLogin is SASL's DIGEST-MD5 (RFC 2831), as DataNodes use it.
type digestLogin struct {
	user, password string
	allowed        []string // the protections
}

// loginFor returns how to log in to the first node of b, or nil if it expects no login.
func (c *Client) loginFor(ctx context.Context, b *block) (*digestLogin, error) {
	encode := base64.StdEncoding.EncodeToString
	defaults, err := c.serverDefaults(ctx)
	if err != nil {
		return nil, err
	}
	if encrypted := defaults.bool(6); encrypted {
		answer, err := c.call(ctx, "getDataEncryptionKey", nil)
		if err != nil {
			return nil, err
		}
		if key := answer.get(1); key != nil {
			return &digestLogin{fmt.Sprintf("%d %s %s", int32(key.int(1)), key.text(2), encode(key.get(3))), encode(key.get(4)), []string{privacy.name}}, nil
		}
	}
	allowed := c.Site.list("dfs.data.transfer.protection")
	privileged := b.nodes[0].port() < 1024 // which is how a DataNode without SASL proves itself
	if c.Kerberos == nil || privileged || len(allowed) == 0 && c.Site.isTrue("ignore.secure.ports.for.testing") {
		return nil, nil
	}
	return &digestLogin{encode(b.token.get(1)), encode(b.token.get(2)), allowed}, nil
}

// run logs in, and makes l protect what follows as agreed.
func (d *digestLogin) run(l *link) error {
	answer, err := l.saslStep("\xde\xad\xbe\xef", message{}.with(2, nil))
	if err != nil {
		return err
	}
	challenge := directives(answer.text(2))
	level, err := choose(d.allowed, func(p protection) bool { return slices.Contains(strings.Split(challenge["qop"], ","), p.qop) })
	if err != nil {
		return err
	}
	const uri, count = "hdfs/0", "00000001"
	realm, nonce, ours := challenge["realm"], challenge["nonce"], rand.Text()
	secret := hash(string(hash(d.user+":"+realm+":"+d.password)) + ":" + nonce + ":" + ours)
	proof := func(method string) string {
		request := method + ":" + uri
		if level != authentication {
			request += ":" + strings.Repeat("0", 32)
		}
		return fmt.Sprintf("%x", hash(fmt.Sprintf("%x:%s:%s:%s:%s:%x", secret, nonce, count, ours, level.qop, hash(request))))
	}
	response := fmt.Sprintf(`charset=utf-8,username="%s",realm="%s",nonce="%s",nc=%s,cnonce="%s",digest-uri="%s",maxbuf=65536,response=%s,qop=%s`,
		d.user, realm, nonce, count, ours, uri, proof("AUTHENTICATE"), level.qop)
	var request message
	if level == privacy {
		const aesCTR = 2
		response += `,cipher="rc4"`
		request = request.with(4, message{}.withInt(1, aesCTR))
	}
	if answer, err = l.saslStep("", request.withText(2, response)); err != nil {
		return err
	}
	if !hmac.Equal([]byte(directives(answer.text(2))["rspauth"]), []byte(proof(""))) {
		return errors.New("it does not know the block's secret")
	}
	if level == authentication {
		return nil
	}
	stream := &digestStream{r: l.r, w: l.w, out: newDirection(secret, "client-to-server", level), in: newDirection(secret, "server-to-client", level)}
	if keys := answer.get(4); keys != nil {
		return l.useAES(stream, keys)
	}
	l.r, l.w = bufio.NewReaderSize(stream, 256), stream
	return nil
}

func (l *link) saslStep(preamble string, request message) (message, error) {
	if _, err := l.w.Write(append([]byte(preamble), delimited(request.withInt(1, 0))...)); err != nil {
		return nil, err
	}
	answer, err := readDelimited(l.r)
	if err == nil && answer.int(1) != 0 {
		err = errors.New(answer.text(3))
	}
	return answer, err
}

// useAES switches to the keys of a CipherOptionProto, which names them as the server sees them.
func (l *link) useAES(stream *digestStream, keys message) error {
	open := func(wrapped, iv []byte) (cipher.Stream, error) {
		key, err := stream.in.unwrap(wrapped)
		if err != nil || len(iv) != aes.BlockSize {
			return nil, errors.New("its AES key is unreadable")
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		return cipher.NewCTR(block, iv), nil
	}
	out, err := open(keys.get(2), keys.get(3))
	if err != nil {
		return err
	}
	in, err := open(keys.get(4), keys.get(5))
	l.r, l.w = bufio.NewReaderSize(cipher.StreamReader{S: in, R: l.r}, 256), cipher.StreamWriter{S: out, W: l.w}
	return err
}

// directives reads a list such as a=1,b="2,3".
func directives(text string) map[string]string {
	found := map[string]string{}
	for text != "" {
		name, rest, _ := strings.Cut(strings.TrimLeft(text, ", "), "=")
		end := ","
		if strings.HasPrefix(rest, `"`) {
			rest, end = rest[1:], `"`
		}
		found[name], text, _ = strings.Cut(rest, end)
	}
	return found
}

func hash(text string) []byte {
	sum := md5.Sum([]byte(text))
	return sum[:]
}

// A direction signs, and perhaps encrypts, the messages that go one way.
type direction struct {
	key    []byte
	cipher cipher.Stream // nil if they are only signed
	count  uint32
}

const macSize, trailerSize = 10, 6

func newDirection(secret []byte, way string, level protection) *direction {
	d := &direction{key: hash(string(secret) + "Digest session key to " + way + " signing key magic constant")}
	if level == privacy {
		d.cipher, _ = rc4.NewCipher(hash(string(secret) + "Digest H(A1) to " + way + " sealing key magic constant")) // the key's size is right
	}
	return d
}

// sign returns the signature and the trailer of the next message.
func (d *direction) sign(data []byte) (mac, trailer []byte) {
	trailer = binary.BigEndian.AppendUint32([]byte{0, 1}, d.count)
	d.count++
	h := hmac.New(md5.New, d.key)
	h.Write(trailer[2:])
	h.Write(data)
	return h.Sum(nil)[:macSize], trailer
}

func (d *direction) crypt(data []byte) []byte {
	if d.cipher != nil {
		d.cipher.XORKeyStream(data, data)
	}
	return data
}

func (d *direction) wrap(data []byte) []byte {
	mac, trailer := d.sign(data)
	return append(d.crypt(slices.Concat(data, mac)), trailer...)
}

func (d *direction) unwrap(wrapped []byte) ([]byte, error) {
	if size := len(wrapped) - macSize - trailerSize; size >= 0 {
		data := d.crypt(wrapped[:size+macSize])[:size]
		if mac, trailer := d.sign(data); hmac.Equal(append(mac, trailer...), wrapped[size:]) {
			return data, nil
		}
	}
	return nil, errors.New("a message fails its integrity check")
}

// A digestStream carries bytes in wrapped messages.
type digestStream struct {
	r       io.Reader
	w       io.Writer
	in, out *direction
	unread  bytes.Reader
}

func (s *digestStream) Write(p []byte) (int, error) {
	if _, err := s.w.Write(frame(s.out.wrap(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *digestStream) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		data, err := readFrame(s.r)
		if err == nil {
			data, err = s.in.unwrap(data)
		}
		if err != nil {
			return 0, err
		}
		s.unread.Reset(data)
	}
	return s.unread.Read(p)
}
