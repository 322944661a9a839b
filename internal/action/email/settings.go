// Package email sends a workflow's mail through the operator's SMTP server.
package email

// SMTP is the mail server, as the smtp.* settings describe it.
type SMTP struct {
	Host string
	// Port defaults to 587, or to 465 for "tls" and 25 for "none".
	Port               int
	Username, Password string
	// From is the sender, with or without a display name.
	From string
	// TLS is "starttls" (the default, which the server must offer), "tls" or "none".
	TLS string
	// CAFile is a PEM file of the authorities to trust instead of the system's.
	CAFile string
}
