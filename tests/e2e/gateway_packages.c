/* Package managers install from a private mirror, whose token stays outside the box. */
#include "tests/e2e/gateway/fixture.h"

#define TOKEN "made-up-token-1234"

TEST(npm_install)
{
	servers_start();
	shell_ok("cd ../www && mkdir private package && echo 'module.exports = 42' >package/index.js && "
		 "echo '{\"name\": \"answer\", \"version\": \"1.0.0\"}' >package/package.json && "
		 "tar -czf private/answer.tgz package");
	test_write_file("../www/private/answer",
			"{\"name\": \"answer\", \"dist-tags\": {\"latest\": \"1.0.0\"}, \"versions\": "
			"{\"1.0.0\": {\"name\": \"answer\", \"version\": \"1.0.0\", \"dist\": "
			"{\"tarball\": \"https://a.test/private/answer.tgz\"}}}}");
	test_write_file("../home/.npmrc", "registry=https://a.test/private/\r\n"
					  "//a.test/private/:_authToken=" TOKEN "\r\n");
	test_write_file("package.json", "{}");
	net_expect(0, "42\n",
		   "box --allow @npm --upstream-ca ../cert.pem sh -c '! grep -r " TOKEN " ~ && "
		   "npm install --no-audit --no-update-notifier answer >&2 && node -p \"require(process.argv[1])\" answer'");
}

TEST(pip_install)
{
	servers_start();
	shell_ok("cd ../www && mkdir -p private/answer answer-1.dist-info && echo 'print(42)' >answer.py && "
		 "printf 'Metadata-Version: 2.1\\nName: answer\\nVersion: 1\\n' >answer-1.dist-info/METADATA && "
		 "printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' >answer-1.dist-info/WHEEL && "
		 ": >answer-1.dist-info/RECORD && "
		 "python3 -m zipfile -c private/answer/answer-1-py3-none-any.whl answer.py answer-1.dist-info");
	shell_ok("mkdir ~/.pip && printf '[global]\\nindex-url = https://me:" TOKEN "@a.test/private\\n' >~/.pip/pip.conf");
	net_expect(0, "42\n",
		   "box --allow @pypi --upstream-ca ../cert.pem sh -c '! env | grep " TOKEN " && "
		   "python3 -m pip install --disable-pip-version-check --target /tmp/t answer >&2 && python3 /tmp/t/answer.py'");
}
