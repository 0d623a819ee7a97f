// Package loopback keeps the tests and the demo away from real clouds.
package loopback

import (
	"errors"
	"os"
	"strings"
)

// The dummy account's settings.
const (
	Region    = "us-east-1"
	AccessKey = "test"
	SecretKey = "test"
)

// Confine sets this process's environment, and so its children's, so that every AWS call goes to
// endpoint with dummy credentials, and no driver asks a cloud metadata address where it runs.
func Confine(endpoint string) error {
	var err error
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for name, setting := range map[string]string{
		"AWS_ENDPOINT_URL":                     endpoint,
		"AWS_REGION":                           Region,
		"AWS_ACCESS_KEY_ID":                    AccessKey,
		"AWS_SECRET_ACCESS_KEY":                SecretKey,
		"AWS_CONFIG_FILE":                      os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE":          os.DevNull,
		"AWS_EC2_METADATA_DISABLED":            "true",
		"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
		"SF_DISABLE_MINICORE":                  "true",
	} {
		err = errors.Join(err, os.Setenv(name, setting))
	}
	return err
}
