-- A shop's books: inserts, an index, an update, a join, grouping and a window function.
create table customers(id integer primary key, name text, region integer);
create table orders(id integer primary key, customer integer, day integer, cents integer);

insert into customers
select value, 'customer-' || hex(value * 37), value % 23 from generate_series(1, 5000);
insert into orders
select value, 1 + value * 613 % 5000, value % 365, 100 + value * value % 9973
from generate_series(1, 120000);

create index orders_by_customer on orders(customer, day);
update orders set cents = cents * 9 / 10 where day % 7 = 0;

select region, count(*), sum(cents), max(upper(name))
from orders join customers on customers.id = customer group by region;

select count(*), sum(cents) from (
	select cents, rank() over (partition by day order by cents desc) as place
	from orders where day < 120
) where place <= 3;
