package s3

import (
	"errors"
	"net/url"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/inject"
)

// Config holds the parameters.
type Config struct {
	Server
	Credentials
	Naming
	Packing
	Attributes

	CheckKeys    bool            `param:"check_apikey_on_start" default:"true" doc:"Before the first upload, list the bucket, which tells why a key is refused."`
	CheckBucket  bool            `param:"check_bucket" default:"true" doc:"Before the first upload, check that the bucket exists."`
	CreateBucket bool            `param:"auto_create_bucket" default:"true" doc:"Create the bucket if that check does not find it."`
	CheckObject  bool            `param:"check_object" default:"true" doc:"Ask whether a key is taken before uploading to it, which needs the right to read and list."`
	Overwrite    bool            `param:"overwrite" doc:"Replace an object of the same name, if the key has no %{index} or %{uuid_flush}. Otherwise the new one gets a number."`
	WarnForDelay time.Duration   `param:"warn_for_delay" doc:"Warn of an upload whose time slice began longer ago than this."`
	Lifecycle    []LifecycleRule `section:"bucket_lifecycle_rule" doc:"When objects expire. These rules replace all that the bucket has."`

	Format plugin.Formatter `section:"format" defaults:"@type=out_file" doc:"How an event is written."`
	Inject inject.Inject    `section:"inject" doc:"Fields to add to what is written."`
	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=time;timekey=1d" doc:"Which events share an object, and when it is uploaded."`
}

// Server holds the parameters that say where the bucket is.
type Server struct {
	Bucket     string `param:"s3_bucket,required" doc:"The bucket."`
	Region     string `param:"s3_region" doc:"Its region. The default is $AWS_REGION, or else us-east-1. A wrong one is corrected, with a warning."`
	Endpoint   URL    `param:"s3_endpoint" doc:"The address of a service that is compatible with S3. The default is $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL, or else Amazon's."`
	PathStyle  bool   `param:"force_path_style" doc:"Put the bucket into the path of a request, rather than before the host's name."`
	Accelerate bool   `param:"enable_transfer_acceleration" doc:"Upload through S3 Transfer Acceleration, which the bucket must have."`
	DualStack  bool   `param:"enable_dual_stack" doc:"Use Amazon's addresses for IPv6 as well as IPv4."`
	Proxy      URL    `param:"proxy_uri" doc:"The proxy. The default is $HTTPS_PROXY or $HTTP_PROXY."`

	Verify bool   `param:"ssl_verify_peer" default:"true" doc:"Verify the server's certificate."`
	CAFile string `param:"ssl_ca_bundle" doc:"A PEM file with the authorities to trust, instead of the system's. The default is $AWS_CA_BUNDLE."`
	CADir  string `param:"ssl_ca_directory" doc:"A folder of such files."`

	_ plugin.Unneeded    `param:"use_bundled_cert" doc:"The system's authorities are trusted."`
	_ plugin.Unsupported `param:"signature_version" default:"v4" doc:"Requests are signed with version 4: remove it."`
}

// Attributes holds the parameters that become the headers of an upload.
type Attributes struct {
	StorageClass      string      `param:"storage_class" default:"STANDARD" doc:"The objects' storage class."`
	ReducedRedundancy bool        `param:"reduced_redundancy" deprecated:"use storage_class" doc:"The same as storage_class REDUCED_REDUNDANCY."`
	Tagging           string      `param:"tagging" doc:"The objects' tags, as a=1&b=2."`
	Metadata          plugin.Hash `param:"s3_metadata" doc:"The objects' metadata. The values may hold placeholders and %{index}."`

	ACL           string `param:"acl" doc:"A canned ACL, such as bucket-owner-full-control."`
	GrantFull     string `param:"grant_full_control" doc:"Who may read an object, and read and write its ACL."`
	GrantRead     string `param:"grant_read" doc:"Who may read an object."`
	GrantReadACL  string `param:"grant_read_acp" doc:"Who may read its ACL."`
	GrantWriteACL string `param:"grant_write_acp" doc:"Who may write its ACL."`

	Encryption        string `param:"use_server_side_encryption" doc:"How the server encrypts the objects: AES256 or aws:kms."`
	KMSKey            string `param:"ssekms_key_id,secret" doc:"The key for aws:kms."`
	CustomerAlgorithm string `param:"sse_customer_algorithm" doc:"For encryption with a key of your own: AES256."`
	CustomerKey       string `param:"sse_customer_key,secret" doc:"That key, as its 32 bytes."`

	Checksums bool   `param:"compute_checksums" default:"true" doc:"Send the MD5 of each object, as buckets with Object Lock demand. Its SHA-256 is always signed."`
	Checksum  string `param:"checksum_algorithm" enum:"CRC32,CRC32C,SHA1,SHA256" doc:"A checksum to send in place of the MD5, which S3 keeps with the object."`

	_ plugin.Unneeded `param:"sse_customer_key_md5,secret" doc:"It is worked out from the key."`
}

// A LifecycleRule makes objects expire.
type LifecycleRule struct {
	ID     string `param:"id,required" doc:"The rule's name."`
	Prefix string `param:"prefix" doc:"What the keys of its objects start with."`
	Days   int    `param:"expiration_days,required" doc:"The age at which they are deleted."`
}

// URL is a parameter that holds an http(s) address, or nothing.
type URL struct{ parsed *url.URL }

// UnmarshalText parses the address. Its error quotes nothing, since a proxy's may hold a password.
func (u *URL) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	parsed, err := url.Parse(string(text))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("must be a URL that starts with https:// or http://")
	}
	u.parsed = parsed
	return nil
}
