package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"

	"github.com/runnel-log/runnel/plugin/httpclient"
)

const namespace = "http://s3.amazonaws.com/doc/2006-03-01/"

// setUp does, once, what the gem does at its start. Here nothing needs the network in order to start.
func (o *output) setUp(ctx context.Context) error {
	o.settingUp.Lock()
	defer o.settingUp.Unlock()
	if o.ready {
		return nil
	}
	if o.CheckKeys {
		query := url.Values{"list-type": {"2"}, "max-keys": {"1"}, "prefix": {o.Path}}
		if _, err := o.bucket.do(ctx, call{method: http.MethodGet, query: query.Encode()}); err != nil && refusalIn(err).Code != "NoSuchBucket" {
			return err
		}
	}
	if o.CheckBucket {
		if err := o.ensureBucket(ctx); err != nil {
			return err
		}
	}
	err := o.putLifecycle(ctx)
	o.ready = err == nil
	return err
}

func (o *output) ensureBucket(ctx context.Context) error {
	_, err := o.bucket.do(ctx, call{method: http.MethodHead})
	switch {
	case refusalIn(err).status != http.StatusNotFound:
		return err
	case !o.CreateBucket:
		return fmt.Errorf("the bucket %s does not exist, and auto_create_bucket is false", o.Bucket)
	}
	o.env.Log().Info("creating the bucket", "bucket", o.Bucket)
	create := call{method: http.MethodPut}
	if region := o.bucket.signer.Region(); region != "us-east-1" { // which must not be named
		create.body = xmlBody("CreateBucketConfiguration", struct{ LocationConstraint string }{region})
	}
	if _, err = o.bucket.do(ctx, create); refusalIn(err).Code == "BucketAlreadyOwnedByYou" {
		return nil
	}
	return err
}

func (o *output) putLifecycle(ctx context.Context) error {
	if len(o.Lifecycle) == 0 {
		return nil
	}
	type rule struct {
		ID     string
		Prefix string `xml:"Filter>Prefix"`
		Status string
		Days   int `xml:"Expiration>Days"`
	}
	var all struct{ Rule []rule }
	for _, r := range o.Lifecycle {
		all.Rule = append(all.Rule, rule{r.ID, r.Prefix, "Enabled", r.Days})
	}
	body := xmlBody("LifecycleConfiguration", all)
	_, err := o.bucket.do(ctx, call{method: http.MethodPut, query: "lifecycle=", body: body, header: http.Header{"Content-Md5": {md5Of(body)}}})
	return err
}

func xmlBody(name string, content any) httpclient.Bytes {
	var text bytes.Buffer
	_ = xml.NewEncoder(&text).EncodeElement(content, xml.StartElement{Name: xml.Name{Space: namespace, Local: name}}) // plain structs cannot fail
	return text.Bytes()
}

func md5Of(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}
