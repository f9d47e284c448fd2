#include "host/gateway/secrets/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* Chromium takes no server certificate for longer. */
#define VALID_DAYS  396
#define SERIAL_BITS 127

const char *openssl_reason(void)
{
	const char *reason = ERR_reason_error_string(ERR_get_error());

	ERR_clear_error();
	return reason ?: "the connection ended";
}

static void require(bool success)
{
	if (!success)
		die("cannot make a certificate for the box: %s", openssl_reason());
}

static void add_name_part(X509 *certificate, const char *part, const char *value)
{
	require(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), part, MBSTRING_ASC,
					   (const unsigned char *)value, -1, -1, 0));
}

/* The subject holds the serial number, so that it differs from every other authority's. It has no
 * common name, which some clients would hold against the name constraints. */
static struct identity begin(const char *role)
{
	struct identity made = { X509_new(), EVP_EC_gen("P-256") };
	BIGNUM *serial = BN_new();

	require(made.certificate && made.key && serial &&
		BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
		BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(made.certificate)) &&
		X509_set_version(made.certificate, X509_VERSION_3) &&
		X509_time_adj_ex(X509_getm_notBefore(made.certificate), -1, 0, NULL) &&
		X509_time_adj_ex(X509_getm_notAfter(made.certificate), VALID_DAYS, 0, NULL) &&
		X509_set_pubkey(made.certificate, made.key));

	char *digits = BN_bn2hex(serial);

	require(digits);
	add_name_part(made.certificate, "O", role);
	add_name_part(made.certificate, "OU", digits);
	OPENSSL_free(digits);
	BN_free(serial);
	return made;
}

static void extend(X509 *certificate, X509 *issuer, int kind, const char *value)
{
	X509V3_CTX context;

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);

	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);

	require(extension && X509_add_ext(certificate, extension, -1));
	X509_EXTENSION_free(extension);
}

static void sign(X509 *certificate, const struct identity *issuer)
{
	extend(certificate, issuer->certificate, NID_ext_key_usage, "serverAuth");
	extend(certificate, issuer->certificate, NID_subject_key_identifier, "hash");
	extend(certificate, issuer->certificate, NID_authority_key_identifier, "keyid:always");
	require(X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
		X509_sign(certificate, issuer->key, EVP_sha256()));
}

/* A kind of name that has no entry would be unconstrained. */
static void list_constraints(const struct target *hosts, size_t count, struct text *list)
{
	bool any_name = false, any_address = false;

	for (const struct target *host = hosts; host < hosts + count; host++) {
		if (host->name[0])
			text_printf(list, ",permitted;DNS:%s", host->name);
		else
			text_printf(list, ",permitted;IP:%s/%s",
				    address_format(&host->address).text,
				    IN6_IS_ADDR_V4MAPPED(&host->address)
					    ? "255.255.255.255"
					    : "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");
		any_name |= host->name[0] != '\0';
		any_address |= host->name[0] == '\0';
	}
	if (!any_name)
		text_add_string(list, ",permitted;DNS:invalid");
	if (!any_address)
		text_add_string(list, ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
}

struct identity authority_make(const struct target *hosts, size_t count)
{
	struct identity authority = begin("Turret box authority");
	scoped_text struct text constraints = { 0 };
	X509 *own = authority.certificate;

	list_constraints(hosts, count, &constraints);
	extend(own, own, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
	extend(own, own, NID_key_usage, "critical,keyCertSign,cRLSign");
	/* Not critical: Mbed TLS, under some builds of libgit2, would reject the certificate. */
	extend(own, own, NID_name_constraints, constraints.bytes + strlen(","));
	sign(own, &authority);
	return authority;
}

struct identity authority_issue(const struct identity *authority, const struct target *host)
{
	struct identity server = begin("Turret gateway");
	X509 *issuer = authority->certificate;
	scoped_free char *name =
		host->name[0] ? string_format("DNS:%s", host->name)
			      : string_format("IP:%s", address_format(&host->address).text);

	extend(server.certificate, issuer, NID_basic_constraints, "critical,CA:FALSE");
	extend(server.certificate, issuer, NID_key_usage, "critical,digitalSignature");
	extend(server.certificate, issuer, NID_subject_alt_name, name);
	sign(server.certificate, authority);
	return server;
}

void identity_write(const struct identity *identity, FILE *file)
{
	require(PEM_write_X509(file, identity->certificate) &&
		PEM_write_PrivateKey(file, identity->key, NULL, NULL, 0, NULL, NULL));
}

struct identity identity_read(const char *pem)
{
	BIO *source = BIO_new_mem_buf(pem, -1);
	struct identity identity;

	require(source);
	identity.certificate = PEM_read_bio_X509(source, NULL, NULL, NULL);
	identity.key = PEM_read_bio_PrivateKey(source, NULL, NULL, NULL);
	require(identity.certificate && identity.key);
	BIO_free(source);
	return identity;
}

void identity_free(struct identity *identity)
{
	X509_free(identity->certificate);
	EVP_PKEY_free(identity->key);
}
