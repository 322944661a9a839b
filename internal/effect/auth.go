package effect

// Auth is a pointer to Basic, Bearer, Digest or OAuth2.
type Auth interface{ auth() }

func (*Basic) auth()  {}
func (*Bearer) auth() {}
func (*Digest) auth() {}
func (*OAuth2) auth() {}

// Basic is HTTP basic authentication.
type Basic struct{ Username, Password string }

// Bearer is a ready token.
type Bearer struct{ Token string }

// Digest is HTTP digest authentication.
type Digest struct{ Username, Password string }

// OAuth2 gets a token from an authority. Empty fields take the standard's defaults.
type OAuth2 struct {
	Authority string
	// Discover finds the token endpoint through OpenID Connect discovery.
	Discover      bool
	TokenEndpoint string // relative to the authority
	Grant         string

	ClientID, ClientSecret, ClientAssertion string
	ClientAuthentication                    string // such as client_secret_post
	Encoding                                string // the token request's media type

	Issuers, Scopes, Audiences []string
	Username, Password         string
	Subject, Actor             Token
}

// A Token is a security token with the URI of its type.
type Token struct{ Token, Type string }
