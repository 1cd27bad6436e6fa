package http_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/awsauth/awstest"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestRequestsAreSignedForAWS(t *testing.T) {
	awstest.Isolate(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "own")
	t.Setenv("AWS_SECRET_ACCESS_KEY", awstest.Secret("own"))
	for role, key := range map[string]string{"": "own", "aws_role_arn arn:aws:iam::123456789012:role/logs": "role"} {
		signatures := make(chan awstest.Signature, 1)
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			signature, err := awstest.Verify(r)
			if err != nil {
				t.Error(err)
			}
			signatures <- signature
		}))
		defer server.Close()
		c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<match>\n@type http\ncompress gzip\nendpoint "+server.URL+"/logs\n"+
			"<auth>\nmethod aws_sigv4\naws_service osis\naws_region eu-west-1\n"+role+"\n</auth>\n</match>")
		if err := c.Send("a", event.Time{Sec: 1}, `{"a":1}`); err != nil {
			t.Fatal(err)
		}
		c.Flush()
		if got := <-signatures; got.KeyID != key || got.Service != "osis" || got.Region != "eu-west-1" {
			t.Errorf("signed as %+v", got)
		}
	}
}
