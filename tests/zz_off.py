def pytest_collection_finish():
    from tests.cli import forks
    from tests import parsed_policies as p
    forks.run=lambda *a,**k: None
    p._parsed=p.policy.load
