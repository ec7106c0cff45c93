import pytest

from tests.setup import trees


@pytest.fixture(params=["one filesystem", "two filesystems"])
def anywhere(request, user):
    """The user, with their wards on the folder's filesystem or on another."""
    if request.param == "one filesystem":
        yield user
        return
    with trees.on_another_filesystem(than=user.base) as place:
        user.home = place
        user.env["WARDFS_HOME"] = str(place)
        yield user
        user.clean_up()
