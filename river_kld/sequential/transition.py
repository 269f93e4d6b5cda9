from dataclasses import dataclass
@dataclass
class Transition:
    @classmethod
    def begun_by(cls,w): return cls()
    def goes_on(self,w): return False
