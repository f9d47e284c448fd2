#include "tests/e2e/gateway/fixture.h"

#include <sys/resource.h>

__asm__(".pushsection .rodata\n"
	"gateway_servers: .incbin \"tests/e2e/gateway/servers.py\"\n.byte 0\n"
	"gateway_client: .incbin \"tests/e2e/gateway/client.py\"\n.byte 0\n"
	".popsection");
extern const char gateway_servers[], gateway_client[];

static const char definitions[] =
	"CLIENT='python3 -IS client.py'\n"
	"ROUTES=\n"
	"for name in a.test b.test; do\n"
	"	for route in 80=$WEB 443=$TLS 22=$RAW 9=$DEAD; do\n"
	"		ROUTES=\"$ROUTES --resolve $name:${route%=*}=127.0.0.1:${route#*=}\"\n"
	"	done\n"
	"done\n"
	"box() { turret run --rm --lane off $ROUTES \"$@\"; }\n";

bool engine_epoll;

void servers_start(void)
{
	struct rlimit files;

	ck_assert_ok(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max < 8192 ? files.rlim_max : 8192;
	ck_assert_ok(setrlimit(RLIMIT_NOFILE, &files));
	test_write_file("../servers.py", gateway_servers);
	test_write_file("client.py", gateway_client);
	test_write_file("../definitions", definitions);
	shell_ok("cd .. && mkdir www && echo hello >www/page && : >log && "
		 "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
		 "-addext subjectAltName=DNS:a.test,DNS:b.test -keyout key.pem -out cert.pem && "
		 "python3 -IS servers.py >ports");
}

void servers_expect(const char *text)
{
	for (int i = 0; i < 1000 && !strstr(test_read_file("../log"), text); i++)
		usleep(10000);
	ck_assert_contains(test_read_file("../log"), text);
}

char *net_command(const char *command)
{
	return test_format(". ../ports; . ../definitions; %s%s",
			   engine_epoll ? "export TURRET_GATEWAY_IO=epoll; " : "", command);
}
