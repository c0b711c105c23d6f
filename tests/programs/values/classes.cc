/* A class with a destructor travels by reference, however small it is. */
struct Owner {
	double weight;
	~Owner()
	{
		weight = 0;
	}
};

Owner pass(Owner owner, int after, double last)
{
	return Owner{ owner.weight + after + last };
}

int main()
{
	return pass(Owner{ 1 }, 7, 0.5).weight > 9;
}
