"""The fake GitHub, with repositories that a user can create."""

from tests import github_schemas as schemas
from tests.fake_github import FakeGitHub, Refusal
from tests.fake_github_data import Hosted
from tests.helpers import git


class Founded(Hosted):
    description = None

    def rest(self, user=None):
        return super().rest(user) | {"description": self.description}


class FoundingGitHub(FakeGitHub):
    def rest(self, method, path, query, body, user):
        routes = {("GET", "/user"): self.whoami, ("POST", "/user/repos"): self.create}
        if (method, path) not in routes:
            return super().rest(method, path, query, body, user)
        schemas.check_request(method, path, query, body)
        status, facts = routes[method, path](user, **body)
        return status, schemas.response(method, path, status, facts)

    def whoami(self, user):
        return 200, {"login": user}

    def create(self, user, name, private, description):
        if (name := f"{user}/{name}".lower()) in self.repositories:
            error = {"resource": "Repository", "code": "custom", "field": "name"}
            error |= {"message": "name already exists on this account"}
            raise Refusal(422, "Repository creation failed.", error)
        git(self.folder, "init", "-q", "--bare", "-b", "trunk", bare := self.folder / f"{name}.git")
        self.repositories[name] = made = Founded(self, name, bare, (user,), private=private)
        made.description = description
        return 201, made.rest(user)
