package snowflake

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"

	"github.com/youmark/pkcs8"

	"github.com/depot/depot/internal/catalog"
)

// privateKey reads the executor's key. The driver takes only a decrypted one.
func privateKey(executor *catalog.Executor) (key *rsa.PrivateKey, err error) {
	text := []byte(executor.PrivateKey)
	if executor.PrivateKeyFile != "" {
		text, err = os.ReadFile(executor.PrivateKeyFile)
		if err != nil {
			return nil, err
		}
	}
	if block, _ := pem.Decode(text); block != nil {
		if block.Type == "ENCRYPTED PRIVATE KEY" {
			return decryptKey(block.Bytes, executor.PrivateKeyPassphrase)
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(*rsa.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("it is not an RSA key in PKCS #8 PEM: convert it with openssl pkcs8 -topk8")
}

func decryptKey(der []byte, passphrase catalog.Secret) (*rsa.PrivateKey, error) {
	if passphrase == "" {
		return nil, errors.New("it is encrypted: set privateKeyPassphrase")
	}
	key, err := pkcs8.ParsePKCS8PrivateKeyRSA(der, []byte(passphrase))
	if err != nil {
		return nil, errors.New("privateKeyPassphrase does not decrypt it: check that, and that it is an RSA key from openssl pkcs8 -topk8 -v2 aes-256-cbc")
	}
	return key, nil
}
