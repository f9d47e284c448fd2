/* The examples that run on their own. tests/packaging has those that need a package. */
#include "tests/harness/shell.h"

__asm__(".pushsection .rodata\nfleet_py:\n.incbin \"examples/fleet.py\"\n.byte 0\n.popsection");
extern const char fleet_py[];

TEST_TIMEOUT(python_drives_fifty_boxes, 180)
{
	test_write_file("../fleet.py", fleet_py);
	ck_assert_output("50 boxes running, 10 tasks failed\n"
			 "the best added 49 lines; changes applied: 1\n",
			 "python3 ../fleet.py");
	ck_assert_output("49\n", "turret ls; wc -l <result.txt");
}
