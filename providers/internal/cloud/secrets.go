package cloud

import (
	"slices"
	"strings"

	"blastlab/engine/text"
)

// maxQuote bounds how much of a vendor's message an error repeats.
const maxQuote = 400

// Secrets are a vendor's credentials.
type Secrets []string

// In reports whether s holds one of the secrets.
func (secrets Secrets) In(s string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && strings.Contains(s, secret) })
}

// Quote makes a vendor's message fit for an error: without the secrets, which
// a server may echo, on one line, and short.
func (secrets Secrets) Quote(message string) string {
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	message = strings.TrimSpace(message)
	if len(message) > maxQuote {
		message = strings.ToValidUTF8(message[:maxQuote], "") + "..."
	}
	return text.Line(message)
}
